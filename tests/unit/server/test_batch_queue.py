from concurrent.futures import wait

import pytest

from hybridmt.server.batch_queue import BatchQueue


class Recorder:
    def __init__(self):
        self.batches = []

    def convert_items(self, items, suffix=""):
        self.batches.append(list(items))
        if "invalid" in items:
            raise ValueError("invalid")
        return [item.upper() + suffix for item in items]


@pytest.fixture
def recorder():
    return Recorder()


def test_waiting_jobs_with_equal_arguments_share_a_call(recorder):
    with BatchQueue() as queue:
        release_model = queue.acquire_model()
        futures = [
            queue.submit_items(recorder.convert_items, items, [1] * len(items), suffix)
            for items, suffix in [(["a", "b"], ""), (["c"], "!"), ([], ""), (["d"], "")]
        ]
        release_model()
    assert [future.result() for future in futures] == [["A", "B"], ["C!"], [], ["D"]]
    assert recorder.batches == [["a", "b", "d"], ["c"]]


def test_exception_fails_only_the_job_that_caused_it(recorder):
    with BatchQueue() as queue:
        release_model = queue.acquire_model()
        first, invalid, last = (
            queue.submit_items(recorder.convert_items, [item], [1])
            for item in ("a", "invalid", "b")
        )
        release_model()
    assert (first.result(), last.result()) == (["A"], ["B"])
    assert isinstance(invalid.exception(), ValueError)


def test_small_job_runs_between_the_batches_of_a_large_one(recorder):
    with BatchQueue() as queue:
        release_model = queue.acquire_model()
        large = queue.submit_items(recorder.convert_items, list("abc"), [10**6] * 3)
        small = queue.submit_items(recorder.convert_items, ["x"], [1], "!")
        release_model()
        wait([large, small])
    assert recorder.batches == [["a"], ["x"], ["b"], ["c"]]
    assert large.result() == list("ABC")


def test_cancelled_job_is_not_run(recorder):
    with BatchQueue() as queue:
        release_model = queue.acquire_model()
        queue.submit_items(recorder.convert_items, ["a"], [1]).cancel()
        queue.submit_items(recorder.convert_items, ["b"], [1])
        release_model()
    assert recorder.batches == [["b"]]
