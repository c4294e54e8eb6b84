import pytest
from starlette.exceptions import HTTPException

from hybridmt.server import file_store


def test_file_is_removed_when_it_expires(tmp_path, monkeypatch):
    store = file_store.FileStore(tmp_path)
    monkeypatch.setattr(file_store, "RETENTION_SECONDS", 0)
    with store.create_file("a.txt") as (token, path):
        path.write_text("text")
    assert store.get_path(token) == path
    store.remove_expired_files()
    assert not list(tmp_path.iterdir())
    with pytest.raises(HTTPException, match="404"):
        store.get_path(token)


def test_full_store_refuses_a_file_and_keeps_the_others(tmp_path, monkeypatch):
    store = file_store.FileStore(tmp_path)
    monkeypatch.setattr(file_store, "MAX_STORED_BYTES", 4)
    with store.create_file("a.txt") as (token, path):
        path.write_text("text")
    with pytest.raises(HTTPException, match="429"), store.create_file("b.txt"):
        pass
    store.remove_expired_files()
    assert store.get_path(token).read_text() == "text"
