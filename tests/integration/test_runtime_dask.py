"""`on_cluster`, with worker processes on this machine's loopback interface."""

import os

from distributed import LocalCluster

import hybridmt


def test_results_keep_their_order_after_a_worker_dies(tmp_path):
    marker_path = tmp_path / "worker-died"

    def number_lines(lines, first_line_number):
        if "50" in lines and not marker_path.exists():
            marker_path.touch()
            os._exit(1)
        return list(enumerate(lines, first_line_number))

    lines = list(map(str, range(200)))
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, hybridmt.on_cluster(cluster.scheduler_address, lambda: number_lines) as transform:
        assert transform(lines, 0) == list(enumerate(lines))
    assert marker_path.exists()
