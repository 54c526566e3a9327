"""However the command is stopped, no kernel stays behind."""

import signal

import psutil
import pytest

from tests.cli.project import is_gone, node, text_of, wait_until

WAIT = """
import os
from time import sleep
open("started", "w").close()
while not os.path.exists("go"):
    sleep(0.02)
"""
STUBBORN = """
import signal
from time import sleep
signal.signal(signal.SIGINT, lambda *_: open("heard", "w").close())
open("started", "w").close()
sleep(600)
"""


def start_until_busy(project):
    process = project.start("run", project.path, "--output", project.output)
    wait_until((project.folder / "started").exists)
    [kernel] = psutil.Process(process.pid).children()
    return process, kernel


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_finished_work_and_leaves_no_kernel(project, number):
    project.write(node("done", "41"), "n = 1", node("stuck", f"{WAIT}done + n"), "print('reached')")
    process, kernel = start_until_busy(project)
    process.send_signal(number)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert "Node `stuck` is pending: cancelled" in stderr
    assert "Traceback" not in stderr
    assert is_gone(kernel)
    assert text_of(project.saved()[0]).startswith("41\n")
    assert project.saved()[3].outputs == []
    (project.folder / "go").touch()
    assert project.ran() == ["stuck"]


def test_ctrl_c_stops_the_closing_refresh_with_its_sleeping_workers(project):
    sleeper = "open('started', 'w').close()\nsleep(600)"
    lazy = "%config Canvas.mode = 'lazy'\nfrom time import sleep"
    project.write(lazy, node("a", sleeper), node("b", sleeper))
    process, kernel = start_until_busy(project)
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate(timeout=60)
    assert process.returncode == 130
    assert stderr.count("is pending: cancelled") == 2
    assert is_gone(kernel)


def test_ctrl_c_between_a_cells_end_and_its_reply_still_gives_a_report(project):
    dawdle = """
from time import sleep
payloads = get_ipython().payload_manager

def dawdle():
    del payloads.read_payload
    open("started", "w").close()
    sleep(600)

payloads.read_payload = dawdle
"""
    project.write(node("done", "41"), dawdle)
    process, _ = start_until_busy(project)
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr) == (130, "The run was interrupted.\n")


def test_a_second_ctrl_c_kills_a_kernel_that_ignores_the_first(project):
    project.write(STUBBORN)
    process, kernel = start_until_busy(project)
    process.send_signal(signal.SIGINT)
    wait_until((project.folder / "heard").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == 130
    assert is_gone(kernel)


def test_ctrl_c_while_the_kernel_starts_runs_no_cell(project):
    project.write("from time import sleep\nsleep(600)")
    process = project.start("run", project.path)
    wait_until(psutil.Process(process.pid).children)
    [kernel] = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate(timeout=60)
    assert (process.returncode, stderr) == (130, "The run was interrupted.\n")
    assert is_gone(kernel)


def test_the_kernel_ends_when_the_command_is_killed(project):
    project.write(WAIT)
    process, kernel = start_until_busy(project)
    assert not is_gone(kernel)
    process.kill()
    wait_until(lambda: is_gone(kernel))
