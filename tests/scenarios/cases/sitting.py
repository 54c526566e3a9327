"""Plays many cases in three kernels, one after the other, and keeps what each step did.

In a case's texts `§` stands for a name that no other case has, so `§.csv` is its own file.
"""

import os
import shutil
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.kernel_driver import PRELUDE, Kernel

REMOVED = None
ANY = object()


@dataclass
class Case:
    name: str
    body: str
    before: object = ANY
    after: object = ANY
    cause: str = ""
    """Words that the status line must hold after the change. With none, nothing may run."""
    setup: str = ""
    """A plain cell above the node."""
    files: dict = field(default_factory=dict)
    edit: dict | Callable = field(default_factory=dict)
    """Files to write or remove from outside, or a function of the case's path stem."""
    change: str = ""
    """A plain cell that follows the edit."""
    new_body: str = ""
    options: str = ""
    parents: dict = field(default_factory=dict)
    new_parents: dict = field(default_factory=dict)
    cleanup: str = ""
    moves: bool = False
    """The change leads to another folder, where a new kernel knows of no earlier run."""


@dataclass
class Step:
    ran: list
    value: object
    status: str


def write_files(folder, files, stem):
    for name, content in files.items():
        path = Path(folder, name.replace("§", stem))
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is REMOVED:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        elif callable(content):
            content(path)
        else:
            path.write_text(textwrap.dedent(content).replace("§", stem))


class Player:
    """One case under one name."""

    def __init__(self, case, stem, folder):
        self.case, self.stem, self.folder = case, stem, folder

    def own(self, text):
        return textwrap.dedent(text).strip().replace("§", self.stem)

    def plain(self, kernel, code):
        return kernel.run(self.own(code)).ran if code else []

    def nodes(self, kernel, bodies):
        return [n for k, v in bodies.items() for n in kernel.node(self.own(k), self.own(v)).ran]

    def edit(self):
        if callable(self.case.edit):
            self.case.edit(self.folder / self.stem)
        else:
            write_files(self.folder, self.case.edit, self.stem)

    def run_all(self, kernel, changed=False):
        case = self.case
        ran = self.plain(kernel, case.setup) + self.plain(kernel, case.change if changed else "")
        ran += self.nodes(kernel, case.parents | (case.new_parents if changed else {}))
        self.cell = self.declare(kernel, (changed and case.new_body) or case.body)
        return self.step(kernel, ran + self.cell.ran)

    def declare(self, kernel, body):
        return kernel.node(f"{self.stem} {self.own(self.case.options)}", self.own(body))

    def change_live(self, kernel):
        self.edit()
        ran = self.plain(kernel, self.case.change) + self.nodes(kernel, self.case.new_parents)
        if self.case.new_body:
            self.cell = self.declare(kernel, self.case.new_body)
            ran += self.cell.ran
        return self.step(kernel, ran)

    def step(self, kernel, ran):
        value = kernel.eval(f"({self.stem}, _canvas.view({self.stem!r}).reason)")
        ran = [name.replace(self.stem, "§") for name in ran + kernel.last.ran]
        return Step(ran, value[0], value[1].replace(self.stem, "§"))

    def clear(self, kernel):
        removal = "[_canvas.remove(view.name) for view in _canvas.views()[::-1]];"
        kernel.run(f"{removal}\n{self.own(self.case.cleanup)}")


def play(cases, folder, imports=""):
    """For each case's name, its steps; or the error that ended it."""
    steps = {case.name: {} for case in cases}
    live = [Player(case, f"live{i}x", folder) for i, case in enumerate(cases)]
    kept = [Player(case, f"kept{i}x", folder) for i, case in enumerate(cases)]
    for player in live + kept:
        write_files(folder, player.case.files, player.stem)

    def sit(seed, *acts):
        env = {"PYTHONHASHSEED": seed, "CANVASDAG_CACHE_DIR": f"{folder}-cache"}
        kernel = Kernel(folder, f"{PRELUDE}\n{imports}", env)
        for players, moves in acts:
            for player in players:
                for name, move in moves.items():
                    try:
                        steps[player.case.name][name] = move(player, kernel)
                    except Exception as error:
                        steps[player.case.name][name] = error
                player.clear(kernel)
        kernel.stop()

    sit(
        "1",
        (live, {"first": Player.run_all, "changed live": Player.change_live}),
        (kept, {"first again": Player.run_all}),
    )
    sit("2", (kept, {"restarted": Player.run_all}))
    for player in kept:
        player.edit()
    sit("3", (kept, {"changed across a restart": lambda p, k: p.run_all(k, changed=True)}))
    return steps


def check(case, steps):
    for name, step in steps.items():
        if isinstance(step, Exception):
            raise AssertionError(f"{name}: {step}") from step
    everything = [*case.parents, "§"]
    after_change = [*case.new_parents, *(["§"] if case.cause else [])]
    expected = {
        "first": (everything, case.before),
        "first again": (everything, case.before),
        "restarted": ([], case.before),
        "changed live": (after_change, case.after if case.cause else case.before),
        "changed across a restart": (after_change, case.after if case.cause else case.before),
    }
    for name, (ran, value) in expected.items():
        step = steps[name]
        assert step.ran == ran, f"{name}: {step}"
        assert value is ANY or step.value == value, f"{name}: {step}"
        if name == "changed live" or (name.startswith("changed") and not case.moves):
            assert case.cause in step.status, f"{name}: {step}"


def keeping_size_and_mtime(suffix, text):
    def edit(stem):
        path = Path(f"{stem}{suffix}")
        status = path.stat()
        assert len(text) == status.st_size
        path.write_text(text)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    return edit
