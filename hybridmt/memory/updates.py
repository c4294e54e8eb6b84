"""The updates of a model: pairs that were added after training, in an SQLite database.

A transaction makes each update atomic and durable. Readers hold no copy of the data, so every
process sees an update at its next look-up.
"""

from __future__ import annotations

import json
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hybridmt.errors import InputError, ModelError
from hybridmt.memory.entries import MemoryEntry
from hybridmt.memory.search import EntryIds, EntryIndex
from hybridmt.memory.words import compute_index_keys, compute_word_ids, hash_text
from hybridmt.resources.layout import UPDATES_FILE
from hybridmt.text.languages import get_primary_language

if TYPE_CHECKING:
    import sqlite3

_FORMAT_VERSION = 1
_LOCK_TIMEOUT_SECONDS = 600
_MAX_POSTINGS_PER_KEY = 24
_ENTRIES_PER_INSERTION = 50_000
_SCHEMA = (
    "CREATE TABLE updates (number INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL,"
    " languages TEXT NOT NULL, files TEXT NOT NULL, pair_count INTEGER NOT NULL,"
    " skipped TEXT NOT NULL)",
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, number INTEGER NOT NULL,"
    " record BLOB NOT NULL, word_ids BLOB NOT NULL)",
    # A posting has the languages' hash above its key, so other languages' entries are never found.
    "CREATE TABLE postings (key INTEGER, id INTEGER, PRIMARY KEY (key, id)) WITHOUT ROWID",
    f"PRAGMA user_version = {_FORMAT_VERSION}",
)


@dataclass(frozen=True)
class Update:
    """One call of `Model.update`."""

    number: int
    """Counts from 1. The number of an update that was undone is not used again."""
    time: str
    """In ISO 8601, with the offset from UTC."""
    files: list[str]
    """The absolute paths of the files that were read."""
    pair_count: int
    """The number of pairs that were added."""
    skipped: dict[str, int]
    """The number of pairs that were not added, for each reason."""


class UpdateStore:
    """The updates in `languages` of the model in `model_directory`.

    Each method opens its own connection, so any thread or process may call it. Updates in other
    languages, which an earlier model in the directory received, are ignored.
    """

    def __init__(self, model_directory: Path, languages: Sequence[str]) -> None:
        self._path = model_directory.absolute() / UPDATES_FILE
        self._languages = "-".join(map(get_primary_language, languages))

    def add_update(
        self, entries: Sequence[MemoryEntry], files: Sequence[str], skipped: Mapping[str, int]
    ) -> Update:
        """Store `entries`, which came from `files` without the `skipped` pairs, as one update."""
        time = datetime.now(UTC).astimezone().isoformat(timespec="seconds")
        with self._connect("rwc") as connection:
            connection.execute("BEGIN IMMEDIATE")
            if not self._has_schema(connection):
                for statement in _SCHEMA:
                    connection.execute(statement)
            number = connection.execute(
                "INSERT INTO updates VALUES (NULL, ?, ?, ?, ?, ?)",
                (time, self._languages, json.dumps(files), len(entries), json.dumps(skipped)),
            ).lastrowid
            assert number is not None
            for start in range(0, len(entries), _ENTRIES_PER_INSERTION):
                batch = entries[start : start + _ENTRIES_PER_INSERTION]
                self._insert_entries(connection, batch, number)
            connection.execute("COMMIT")
        return Update(number, time, list(files), len(entries), dict(skipped))

    def list_updates(self) -> list[Update]:
        """Return the updates, the oldest first."""
        with self._connect_if_present() as connection:
            return self._select_updates(connection) if connection else []

    def remove_update(self, number: int | None) -> Update:
        """Delete the update `number`, or the latest if that is None, and return it.

        Raises `InputError` if there is no such update.
        """
        with self._connect_if_present() as connection:
            if connection:
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("BEGIN IMMEDIATE")
                for update in reversed(self._select_updates(connection)):
                    if number in (None, update.number):
                        for statement in (
                            "DELETE FROM postings WHERE id IN"
                            " (SELECT id FROM entries WHERE number = ?)",
                            "DELETE FROM entries WHERE number = ?",
                            "DELETE FROM updates WHERE number = ?",
                        ):
                            connection.execute(statement, (update.number,))
                        connection.execute("COMMIT")
                        return update
        name = "to undo" if number is None else f"{number}; 'hybridmt update --list' lists them"
        raise InputError(f"the model {self._path.parent} has no update {name}")

    def read_entries(self) -> list[MemoryEntry]:
        """Return the entries of all updates, the oldest first."""
        with self._connect_if_present() as connection:
            if connection is None:
                return []
            rows = connection.execute(
                "SELECT record FROM entries JOIN updates USING (number) WHERE languages = ?"
                " ORDER BY id",
                (self._languages,),
            )
            return [MemoryEntry.deserialize(record) for (record,) in rows]

    @contextmanager
    def open_index(self) -> Iterator[UpdateIndex | None]:
        """Yield the index of the updates, or None if the model was never updated."""
        with self._connect_if_present() as connection:
            yield UpdateIndex(connection, self._key_prefix) if connection else None

    @property
    def _key_prefix(self) -> int:
        return hash_text(self._languages) >> 8 << 32

    def _insert_entries(
        self, connection: sqlite3.Connection, entries: Sequence[MemoryEntry], number: int
    ) -> None:
        """Insert `entries` as a part of the update `number`, with their postings."""
        postings = array("Q")  # The key in the upper half, and the entry's ID in the lower half.
        for entry in entries:
            word_ids = compute_word_ids(entry.source)
            entry_id = connection.execute(
                "INSERT INTO entries VALUES (NULL, ?, ?, ?)",
                (number, entry.serialize(), array("I", word_ids).tobytes()),
            ).lastrowid
            assert entry_id is not None
            keys = {*compute_index_keys(entry.source, word_ids), *word_ids}
            postings.extend([key << 32 | entry_id for key in keys])
        # In the order of the table, each page is written once.
        sorted_postings = np.sort(postings)
        connection.executemany(
            "INSERT INTO postings VALUES (?, ?)",
            zip(
                (sorted_postings >> 32 | self._key_prefix).data,
                sorted_postings.astype(np.uint32).data,
                strict=True,
            ),
        )

    def _select_updates(self, connection: sqlite3.Connection) -> list[Update]:
        rows = connection.execute(
            "SELECT number, time, files, pair_count, skipped FROM updates WHERE languages = ?"
            " ORDER BY number",
            (self._languages,),
        )
        return [
            Update(number, time, json.loads(files), pair_count, json.loads(skipped))
            for number, time, files, pair_count, skipped in rows
        ]

    @contextmanager
    def _connect(self, mode: str) -> Iterator[sqlite3.Connection]:
        """Yield a connection in SQLite's `mode`. An unfinished transaction is rolled back."""
        import sqlite3  # A model without updates never needs it.

        try:
            connection = sqlite3.connect(
                f"{self._path.as_uri()}?mode={mode}",
                _LOCK_TIMEOUT_SECONDS,
                isolation_level=None,
                uri=True,
            )
            with closing(connection):
                connection.execute("PRAGMA trusted_schema = OFF")
                yield connection
        except sqlite3.Error as error:
            raise ModelError(f"cannot use the updates in {self._path}: {error}") from None

    @contextmanager
    def _connect_if_present(self) -> Iterator[sqlite3.Connection | None]:
        """Yield a connection, or None if no update was ever completed."""
        if not self._path.exists():
            yield None
            return
        # SQLite opens a write-protected file for reading only.
        with self._connect("rw") as connection:
            yield connection if self._has_schema(connection) else None

    def _has_schema(self, connection: sqlite3.Connection) -> bool:
        """Return whether the tables exist. Raises `ModelError` if they are of another version."""
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version not in (0, _FORMAT_VERSION):
            raise ModelError(f"{self._path} is from a later release; upgrade hybridmt")
        return bool(version)


class UpdateIndex(EntryIndex):
    """The entries in the database `connection` whose keys start with `key_prefix`.

    Each word ID of a source is a key too.
    """

    def __init__(self, connection: sqlite3.Connection, key_prefix: int) -> None:
        self._connection = connection
        self._key_prefix = key_prefix

    @contextmanager
    def hold_snapshot(self) -> Iterator[None]:
        """Keep other processes from completing a change during the block."""
        self._connection.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def find_postings(self, key: int, limit: int = _MAX_POSTINGS_PER_KEY) -> EntryIds:
        """Return the IDs of the newest `limit` entries with `key`, in ascending order."""
        return self.sample_postings([key], limit)[::-1]

    def sample_postings(self, keys: Iterable[int], limit: int = _MAX_POSTINGS_PER_KEY) -> EntryIds:
        """Return the IDs of the newest `limit` entries for each of `keys`."""
        statement = "SELECT id FROM postings WHERE key = ? ORDER BY id DESC LIMIT ?"
        entry_ids = [
            entry_id
            for key in keys
            for (entry_id,) in self._connection.execute(statement, (self._key_prefix | key, limit))
        ]
        return np.array(entry_ids, np.uint32)

    def get_word_ids(self, entry_ids: Sequence[int], query_ids: list[int]) -> dict[int, list[int]]:
        """Return the word IDs of all the descending `entry_ids`, whatever `query_ids` is."""
        rows = self._connection.execute(
            f"SELECT id, word_ids FROM entries WHERE id IN ({','.join('?' * len(entry_ids))})"
            " ORDER BY id DESC",
            entry_ids,
        )
        return {entry_id: array("I", word_ids).tolist() for entry_id, word_ids in rows}

    def get_entry(self, entry_id: int) -> tuple[MemoryEntry, str]:
        """Return the entry with `entry_id`, and the name of its update."""
        statement = "SELECT record, number FROM entries WHERE id = ?"
        record, number = self._connection.execute(statement, (entry_id,)).fetchone()
        return MemoryEntry.deserialize(record), f"update {number}"
