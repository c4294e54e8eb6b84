"""Training under torchrun: the first process prepares everything, and all share each batch."""

import os
from contextlib import AbstractContextManager, nullcontext

from hybridmt.runtime.settings import Runtime


def assist(runtime: Runtime | None = None) -> bool:
    """Under torchrun, compute gradients on `runtime` for the first process until it is done.

    Returns whether this process did so. If false, as in the first process and without torchrun,
    the caller goes on to call `train`.
    """
    if not _is_under_torchrun() or os.environ["RANK"] == "0":
        return False
    from hybridmt.nmt.engine import run_training_worker

    runtime = runtime or Runtime()
    run_training_worker(runtime.device, runtime.threads)
    return True


def lead_workers() -> AbstractContextManager[None]:
    """Return a context during which any other processes of torchrun serve this one."""
    if not _is_under_torchrun():
        return nullcontext()
    from hybridmt.nmt.engine import lead_process_group

    return lead_process_group()


def _is_under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ
