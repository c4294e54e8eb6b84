"""Collector pauses take effect only in a process that opted in."""

import gc

import pytest

from hybridmt.runtime import garbage_collection
from hybridmt.runtime.garbage_collection import enable_gc_tuning, freeze_startup_objects, pause_gc


@pytest.fixture(autouse=True)
def isolated_gc_state(monkeypatch):
    monkeypatch.setattr(garbage_collection, "_is_tuning_enabled", False)
    monkeypatch.setattr(garbage_collection.atexit, "register", lambda function: function)
    yield
    gc.enable()
    gc.unfreeze()


def test_collector_stays_enabled_in_a_host_process():
    with pause_gc():
        assert gc.isenabled()


def test_collector_is_paused_until_the_outermost_block_ends():
    enable_gc_tuning()
    with pause_gc():
        with pause_gc():
            assert not gc.isenabled()
        assert not gc.isenabled()
    assert gc.isenabled()


def test_collector_resumes_after_an_exception():
    enable_gc_tuning()
    with pytest.raises(KeyError), pause_gc():
        raise KeyError
    assert gc.isenabled()


def test_disabled_collector_stays_disabled():
    enable_gc_tuning()
    gc.disable()
    with pause_gc():
        pass
    assert not gc.isenabled()


def test_startup_objects_of_a_host_process_are_not_frozen():
    with freeze_startup_objects():
        startup_object = []
    assert any(tracked is startup_object for tracked in gc.get_objects())


def test_startup_objects_are_frozen_and_the_collector_resumes():
    enable_gc_tuning()
    with freeze_startup_objects():
        assert not gc.isenabled()
        startup_object = []
    assert gc.isenabled()
    assert not any(tracked is startup_object for tracked in gc.get_objects())
