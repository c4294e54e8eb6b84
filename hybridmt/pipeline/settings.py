"""The settings of a training run."""

import math
from dataclasses import dataclass, field

from hybridmt.errors import InputError
from hybridmt.nmt.settings import NetworkSettings
from hybridmt.storage.files import PathLike
from hybridmt.systems.registry import NEURAL_SYSTEM_NAMES, SYSTEMS, require_system_names
from hybridmt.terms.settings import TermSettings

DEFAULT_SYSTEMS = ("smt", "smt-markup", "hybrid")
PRESETS = ("paper",)
DEFAULT_MINUTES = 60.0
MAX_SEED = 2**31 - 1


def require_valid_seed(seed: int) -> None:
    """Raise `InputError` unless `seed` is from 0 to `MAX_SEED`."""
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"--seed is {seed}; use 0 to {MAX_SEED}")


@dataclass(frozen=True)
class TrainSettings:
    """What to train, and how. Raises `InputError` on an invalid value."""

    systems: tuple[str, ...] = DEFAULT_SYSTEMS
    """With `base`, `pretrained` is added, and in the default it replaces `hybrid`."""
    languages: tuple[str, str] | None = None
    """The source and target language codes. If None, they come from the files or their names."""
    minutes: float | None = None
    """The time limit of the run. If None: none if epochs or updates are set, else an hour."""
    epochs: int | None = None
    """The maximum number of passes that a network makes over the corpus."""
    tokenized: bool = False
    """Whether the text is tokenized already, and is to keep its tokens and case."""
    alignment: PathLike | None = None
    """A file of word links for the training pairs, which are then taken to be tokenized."""
    moses_ini: PathLike | None = None
    """A Moses model to use instead of training a phrase-based one."""
    dictionaries: tuple[PathLike, ...] = ()
    """Files of terms and translations, for words that the corpus lacks."""
    merges: int | None = None
    """The number of BPE merges. If None, it follows from the size of the corpus."""
    bpe_codes: PathLike | None = None
    """A codes file of subword-nmt, to use instead of learning merges."""
    preset: str | None = None
    """One of `PRESETS`, which gives values to the settings that are None."""
    encoding: str = "utf-8"
    """The encoding of the text files."""
    seed: int = 1
    terms: TermSettings = field(default_factory=TermSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    glossary_encoding: str | None = None
    """The encoding of `dictionaries`. If None, it is `encoding`."""
    base: str | None = None
    """A Hugging Face model to fine-tune: a hub name, a directory, or "auto" for OPUS-MT."""

    def __post_init__(self) -> None:
        require_system_names(self.systems or [""])
        counts = {"minutes": self.minutes, "epochs": self.epochs, "merges": self.merges}
        for name, value in counts.items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name} is {value}; use a number above 0")
        require_valid_seed(self.seed)
        if self.preset not in (None, *PRESETS):
            raise InputError(f"there is no preset {self.preset!r}; use {', '.join(PRESETS)}")

    @property
    def time_limit_seconds(self) -> float:
        """The time limit of the run, which may be infinite."""
        if self.minutes:
            return 60 * self.minutes
        return math.inf if self.epochs or self.network.updates else 60 * DEFAULT_MINUTES

    @property
    def is_pretokenized(self) -> bool:
        """Whether the text is tokenized already, as `alignment` implies."""
        return self.tokenized or self.alignment is not None

    @property
    def dictionary_encoding(self) -> str:
        """The encoding in which `dictionaries` are read."""
        return self.glossary_encoding or self.encoding

    @property
    def network_names(self) -> list[str]:
        """The networks of `systems` that are not pretrained, in the order of training."""
        return [name for name in NEURAL_SYSTEM_NAMES if name in self.systems]

    @property
    def trains_networks(self) -> bool:
        """Whether any of `systems` is neural."""
        return any(SYSTEMS[name].is_neural for name in self.systems)
