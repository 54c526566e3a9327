"""A real Dask scheduler and two workers on loopback."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from distributed import Client


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def dask_cluster(folder):
    address = folder / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    shared += ["--scheduler-file", str(address)]
    with ExitStack() as stack:

        def start(cwd, *arguments):
            cwd.mkdir(exist_ok=True)
            command = [sys.executable, "-m", "dask", *arguments, *shared]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=cwd, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        scheduler = start(folder, "scheduler", "--port", "0")
        folders = [folder / "one", folder / "two"]
        workers = [start(each, "worker", "--nthreads", "1", "--no-nanny") for each in folders]
        client = Client(scheduler_file=str(address), set_as_default=False, timeout=120)
        stack.callback(lambda: client.status == "running" and client.close())
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(client=client, scheduler=scheduler, workers=workers, folders=folders)
