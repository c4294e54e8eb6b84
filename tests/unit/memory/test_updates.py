"""The database of updates."""

import os
import signal

import pytest

from hybridmt.errors import InputError, ModelError
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.lookup import MemorySet
from hybridmt.memory.updates import UpdateStore

FIRST, SECOND = MemoryEntry("one", "eins"), MemoryEntry("two", "zwei")


@pytest.fixture
def store(tmp_path):
    return UpdateStore(tmp_path, ("en", "de"))


def test_reading_creates_no_file(store, tmp_path):
    assert store.list_updates() == store.read_entries() == []
    with pytest.raises(InputError, match="has no update to undo"):
        store.remove_update(None)
    assert not list(tmp_path.iterdir())


def test_undone_update_leaves_no_text_and_its_number_is_not_reused(store, tmp_path):
    store.add_update([FIRST], ["a.tmx"], {"blank": 2})
    store.add_update([MemoryEntry("two", "confidential")], [], {})
    assert store.remove_update(None).number == 2
    assert b"confidential" not in (tmp_path / "updates.sqlite").read_bytes()
    store.add_update([SECOND], [], {})
    rows = [(update.number, update.files, update.skipped) for update in store.list_updates()]
    assert rows == [(1, ["a.tmx"], {"blank": 2}), (3, [], {})]
    store.remove_update(1)
    assert store.read_entries() == [SECOND]
    with pytest.raises(InputError, match="has no update 1"):
        store.remove_update(1)


def test_updates_in_other_languages_are_ignored(store, tmp_path):
    store.add_update([FIRST], [], {})
    other_store = UpdateStore(tmp_path, ("en", "fr"))
    assert other_store.list_updates() == other_store.read_entries() == []
    with other_store.open_index() as index:
        assert MemorySet(updates=index).find_exact("one") is None


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("previous_entries", [[], [FIRST]])
def test_killed_update_adds_nothing(store, previous_entries):
    class FatalEntry(MemoryEntry):
        def serialize(self):
            os.kill(os.getpid(), signal.SIGKILL)

    if previous_entries:
        store.add_update(previous_entries, [], {})
    process_id = os.fork()
    if process_id == 0:
        try:
            # The long target overflows SQLite's page cache, so that the file itself is changed.
            store.add_update([MemoryEntry("long", "x" * 3_000_000), FatalEntry("a", "b")], [], {})
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1]) == -signal.SIGKILL
    assert store.read_entries() == previous_entries
    store.add_update([SECOND], [], {})
    assert store.read_entries() == [*previous_entries, SECOND]


def test_corrupt_database_is_named(store, tmp_path):
    (tmp_path / "updates.sqlite").write_text("not a database" * 20)
    with pytest.raises(ModelError, match=r"updates\.sqlite: file is not a database"):
        store.list_updates()
