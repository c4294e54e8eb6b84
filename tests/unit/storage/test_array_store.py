import numpy as np
import pytest

from hybridmt.errors import ModelError
from hybridmt.storage.array_store import ArrayStore, ArrayStoreWriter


@pytest.fixture
def store_directory(tmp_path):
    writer = ArrayStoreWriter(tmp_path)
    writer.write_array_chunks("pairs", [np.array([[0, 1]]), np.array([[2, 3], [4, 5]])])
    writer.write_array("empty", np.zeros((0, 2), np.int32))
    writer.write_words("words", ["", "Tür"])
    writer.write_header(max_length=7)
    return tmp_path


def test_store_round_trip(store_directory):
    store = ArrayStore(store_directory)
    assert store.map_array("pairs").tolist() == [[0, 1], [2, 3], [4, 5]]
    assert store.map_array("empty").shape == (0, 2)
    assert store.read_words("words") == ["", "Tür"]
    assert store.metadata == {"max_length": 7}


def test_truncated_array_is_reported(store_directory):
    (store_directory / "pairs.bin").write_bytes(b"short")
    with pytest.raises(ModelError, match=r"pairs\.bin is missing or corrupt"):
        ArrayStore(store_directory).map_array("pairs")


def test_later_format_is_rejected(store_directory):
    (store_directory / "store.json").write_text('{"format": 99}')
    with pytest.raises(ModelError, match="upgrade"):
        ArrayStore(store_directory)
