"""`on_cluster`, with a cluster of threads in this process."""

import socket

import pytest
from distributed import LocalCluster

from hybridmt.errors import HybridMTError, InputError
from hybridmt.runtime import dask
from hybridmt.runtime.dask import on_cluster

LINES = list(map(str, range(100)))


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as local_cluster:
        yield local_cluster


def test_results_keep_their_order_and_line_numbers(cluster):
    def create_transform():
        return lambda lines, first_line_number: list(enumerate(lines, first_line_number))

    with on_cluster(cluster.scheduler_address, create_transform) as transform_lines:
        assert transform_lines(LINES, 5) == list(enumerate(LINES, 5))


def test_factory_runs_once_per_worker_thread(cluster, tmp_path):
    def create_transform():
        with (tmp_path / "log").open("a") as log_file:
            log_file.write("created\n")
        return lambda lines, first_line_number: lines

    with on_cluster(cluster.scheduler_address, create_transform) as transform_lines:
        transform_lines(LINES, 1)
        transform_lines(LINES, 1)
    assert (tmp_path / "log").read_text() == "created\n"


def test_worker_exception_reaches_the_caller(cluster):
    def raise_error(lines, first_line_number):
        raise InputError(f"line {first_line_number}")

    with (
        on_cluster(cluster.scheduler_address, lambda: raise_error) as transform_lines,
        pytest.raises(InputError, match="line 7"),
    ):
        transform_lines(["a"], 7)


def test_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(dask, "_CONNECT_TIMEOUT_SECONDS", 0.1)
    with socket.socket() as bound_socket:  # reserves a port, and refuses connections
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        with pytest.raises(HybridMTError, match=address), on_cluster(address, list):
            pass
