"""Reduces the cost of cyclic garbage collection in processes that hybridmt runs by itself.

A full collection traverses the many objects of PyTorch and of a loaded model, and frees almost
nothing. The collector's state is global to a process, so a host application's is never changed.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_is_tuning_enabled = False


def enable_gc_tuning() -> None:
    """Let `pause_gc` take effect in this process, and skip the collection at interpreter exit.

    Only the command-line entry points and worker processes call this function.
    """
    global _is_tuning_enabled
    _is_tuning_enabled = True
    atexit.register(gc.freeze)


@contextmanager
def pause_gc() -> Iterator[None]:
    """Disable the collector for a block that allocates many objects but few reference cycles.

    Does nothing unless `enable_gc_tuning` was called in this process.
    """
    if not (_is_tuning_enabled and gc.isenabled()):
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def freeze_startup_objects() -> Iterator[None]:
    """Pause the collector for a block that imports modules, then freeze all live objects.

    Frozen objects are never traversed again, and cycles among them are never freed, so a process
    should run such a block only at start-up. Does nothing unless `enable_gc_tuning` was called.
    """
    with pause_gc():
        try:
            yield
        finally:  # also on the `SystemExit` of --help
            if _is_tuning_enabled:
                gc.freeze()


def freeze_live_objects() -> None:
    """Collect garbage, then exclude all live objects from later collections.

    Intended for a worker process whose live objects, a model and its caches, last until it exits.
    """
    gc.collect()
    gc.freeze()
