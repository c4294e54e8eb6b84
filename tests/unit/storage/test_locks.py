from hybridmt.storage.locks import ReadLease, exclude_readers


def is_unleased(path):
    with exclude_readers(path) as result:
        return result


def test_file_is_leased_until_the_last_lease_ends(tmp_path):
    path = tmp_path / "data"
    path.touch()
    released_lease = ReadLease([path])
    collected_lease = ReadLease([tmp_path / "missing", path])
    released_lease.release()
    assert not is_unleased(path)
    del collected_lease
    assert is_unleased(path)


def test_missing_file_is_unleased(tmp_path):
    assert is_unleased(tmp_path / "missing")
