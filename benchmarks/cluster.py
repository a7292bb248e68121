"""A Dask scheduler and its workers, as processes on loopback addresses."""

import contextlib
import socket
import subprocess
import sys


@contextlib.contextmanager
def cluster(workers=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, common = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    commands = [
        ["scheduler", "--port", str(port)],
        *[["worker", address, "--nthreads", "1", "--no-nanny"]] * workers,
    ]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *c, *common], stderr=subprocess.DEVNULL)
        for c in commands
    ]
    try:
        yield address, processes[0], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
