"""The settings that select hardware and external programs."""

import os
from dataclasses import dataclass, field

from hybridmt.errors import InputError
from hybridmt.runtime.process_pool import count_usable_cores


@dataclass(frozen=True)
class Runtime:
    """The resources for training or translation. These settings are not stored in a model."""

    device: str = "auto"
    """The device for networks, such as "cpu" or "cuda"; "auto" uses a GPU if there is one."""
    threads: int = field(default_factory=count_usable_cores)
    """The maximum number of CPU cores to use, by default all that this process may run on."""
    moses_bin: str | os.PathLike[str] | None = None
    """The path of a moses or moses2 executable to run instead of the embedded decoder."""

    def __post_init__(self) -> None:
        if self.threads < 1:
            raise InputError(f"--threads is {self.threads}; use 1 or more")
