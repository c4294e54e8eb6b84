"""Array stores: directories of raw arrays and word lists, which are read through memory maps.

The header `store.json` holds the format version and the dtype and shape of each array, so a
truncated file is detected before a kernel reads it. Loading a store never executes code.
"""

import math
import mmap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hybridmt.errors import ModelError
from hybridmt.storage.checksums import CHECKSUMS_FILE
from hybridmt.storage.json_files import create_corruption_error, read_json, write_json

_HEADER_FILE = "store.json"


class ArrayStoreWriter:
    """Writes a store into `directory`, which is created if necessary.

    Arrays are written in full, never as sparse files. A full disk therefore raises OSError here,
    rather than SIGBUS when a page of a writable memory map is first modified.
    """

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._array_headers: dict[str, Any] = {}

    def write_array(self, name: str, array: NDArray[Any]) -> None:
        """Write `array` under `name`, replacing any array of that name."""
        self.write_array_chunks(name, [array])

    def write_array_chunks(self, name: str, chunks: Iterable[NDArray[Any]]) -> None:
        """Write `chunks`, at least one, under `name`, concatenated along their first axis."""
        row_count = 0
        with _get_array_path(self._directory, name).open("wb") as file:
            for chunk in chunks:
                file.write(np.ascontiguousarray(chunk).reshape(-1).data)
                row_count += len(chunk)
        shape = [row_count, *chunk.shape[1:]]
        self._array_headers[name] = {"dtype": chunk.dtype.str, "shape": shape}

    def write_words(self, name: str, words: Sequence[str]) -> None:
        """Write `words`, which must not contain line feeds, under `name` as UTF-8 lines."""
        text = "".join(word + "\n" for word in words)
        self.write_array(name, np.frombuffer(text.encode(), np.uint8))

    def write_header(self, **metadata: Any) -> None:
        """Write the header, with JSON-serializable `metadata`, which makes the store readable."""
        header = {"arrays": self._array_headers, "facts": metadata}
        write_json(self._directory / _HEADER_FILE, header)


class ArrayStore:
    """Reads the store in `directory`. If `writable`, changes to its arrays go to its files."""

    def __init__(self, directory: Path, *, writable: bool = False) -> None:
        self.directory = directory
        self._writable = writable
        self._memory_maps: dict[str, mmap.mmap] = {}
        header = read_json(directory / _HEADER_FILE)
        self._array_headers: dict[str, Any] = header["arrays"]
        self.metadata: dict[str, Any] = header["facts"]

    def map_array(self, name: str) -> NDArray[Any]:
        """Memory-map the array `name`. Raises ModelError if its file has the wrong size."""
        path = _get_array_path(self.directory, name)
        dtype = np.dtype(self._array_headers[name]["dtype"])
        shape = self._array_headers[name]["shape"]
        byte_count = dtype.itemsize * math.prod(shape)
        if not path.is_file() or path.stat().st_size != byte_count:
            raise create_corruption_error(path)
        if byte_count == 0:  # an empty file cannot be mapped
            return np.zeros(shape, dtype)
        self._memory_maps[name] = map_file(path, writable=self._writable)
        return np.frombuffer(self._memory_maps[name], dtype).reshape(shape)

    def read_words(self, name: str) -> list[str]:
        """Return the word list that `ArrayStoreWriter.write_words` stored under `name`."""
        return self.read_text(name).split("\n")[:-1]

    def read_text(self, name: str) -> str:
        """Return the words of `read_words(name)`, each followed by a line feed."""
        try:
            return self.map_array(name).tobytes().decode()
        except UnicodeDecodeError:
            raise create_corruption_error(_get_array_path(self.directory, name)) from None

    def release_pages(self, name: str) -> None:
        """Drop the pages of the array `name` from resident memory; they are reloaded on access."""
        if name in self._memory_maps:
            self._memory_maps[name].madvise(mmap.MADV_DONTNEED)

    def list_files(self) -> list[Path]:
        """Return the paths of the store's header and of its array files."""
        array_paths = [_get_array_path(self.directory, name) for name in self._array_headers]
        return [self.directory / _HEADER_FILE, *array_paths]


def map_file(path: Path, *, writable: bool = False) -> mmap.mmap:
    """Memory-map the whole non-empty file `path`. If `writable`, changes go to the file."""
    access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
    with path.open("r+b" if writable else "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=access)


def is_replaceable_store(old_directory: Path, new_directory: Path) -> bool:
    """Return whether `old_directory` contains only a store of the same kind as `new_directory`.

    Two stores are of the same kind if their metadata have the same keys. The old store may have a
    checksum file if the new one does. Any other file that its header does not list is the user's.
    """
    try:
        old_store = ArrayStore(old_directory)
        new_store = ArrayStore(new_directory)
    except (ModelError, KeyError):
        return False
    store_paths = set(old_store.list_files())
    if (new_directory / CHECKSUMS_FILE).exists():
        store_paths.add(old_directory / CHECKSUMS_FILE)
    has_only_store_files = all(
        path in store_paths and path.is_file() for path in old_directory.iterdir()
    )
    return has_only_store_files and set(old_store.metadata) == set(new_store.metadata)


def _get_array_path(directory: Path, name: str) -> Path:
    return directory / f"{name}.bin"
