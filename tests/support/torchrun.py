"""Runs the command line in two processes under torchrun, on loopback."""

import os
import subprocess
import sys

_LAUNCHER = (
    "-m torch.distributed.run --nproc-per-node 2 --local-addr 127.0.0.1"
    " --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 -m hybridmt"
)


def run_under_torchrun(*arguments):
    """Run `hybridmt` with `arguments`, and raise if it fails."""
    command = [sys.executable, *_LAUNCHER.split(), *arguments]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=200)
