"""A user's sitting at a canvas, as a state machine that the oracle checks after each step."""

import contextlib
import os
import shutil
import sys
import tempfile
import threading
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from canvasdag import Canvas
from canvasdag.errors import CycleError, NoValueError
from tests.oracle import notebook
from tests.oracle.ledger import Ledger
from tests.oracle.oracle import INPUT, MODULUS, OUTPUT, Evaluation, Recipe, World
from tests.oracle.probe import PATIENCE, eventually, finish, probing

BIG_REPEATS = 12_000
"""Frames this long share their buffers with their readers."""
NODES = "abcdefg"
WRITER = "w"
SETTINGS = ["p", "nested", "offset"]
LABELS = [f"{name}{place}" for name in NODES + WRITER for place in ("", " has read")]

numbers = st.integers(0, MODULUS - 1)
picks = st.integers(0, 23)
"""Stands for one of the nodes or values that exist when the step is taken."""
values = st.sampled_from([*NODES, *NODES, WRITER, "b2", "c2"])
drafts = st.fixed_dictionaries(
    {
        "form": st.sampled_from(notebook.FORMS),
        "left": picks,
        "right": picks,
        "dx": numbers,
        "dy": numbers,
        "fails": st.sampled_from([False] * 5 + [True]),
        "setting": st.sampled_from(["", *SETTINGS]),
        "option": st.sampled_from([""] * 6 + ["manual", "no_cache"]),
    }
)
sequels = st.sampled_from(["refresh", "read", "nothing"])
"""What follows a change at once, before anything else has looked for changes."""


class Sitting(RuleBasedStateMachine):
    steps = 0
    complaint = None

    def __init__(self):
        super().__init__()
        self.cleanup = cleanup = contextlib.ExitStack()
        self.folder = tempfile.mkdtemp(prefix="sitting")
        cleanup.callback(shutil.rmtree, self.folder)
        cleanup.enter_context(contextlib.chdir(self.folder))
        self.probe = cleanup.enter_context(probing())
        self.world, self.history, self.background = World(), [], []
        self.ledger = Ledger(self.world)
        self.canvas = None

    def teardown(self):
        if isinstance(error := sys.exception(), AssertionError):
            Sitting.complaint = error
        with self.cleanup:
            if self.canvas:
                self._close()

    @initialize(
        graph=st.lists(drafts, min_size=3, max_size=len(NODES)),
        big=st.sampled_from([False, False, True]),
        workers=st.sampled_from([8, 1, 2]),
        writer=st.booleans(),
        then=sequels,
    )
    def begin(self, graph, big, workers, writer, then):
        self.repeats, self.workers = BIG_REPEATS if big else 1, workers
        self.ledger.shares_buffers = big
        INPUT.write_text("0")
        self._open()
        for name, draft in zip(NODES, graph, strict=False):
            self._declare(name, self._recipe(name, draft))
        if writer:
            self._declare(WRITER, Recipe("writer", setting="p"))
        self._follow(then)

    @rule(name=st.sampled_from(NODES), draft=drafts, then=sequels)
    def rewrite(self, name, draft, then):
        self._edit(name, self._recipe(name, draft), then)

    @rule(dx=numbers, fails=st.booleans(), then=sequels)
    def write_a_writer(self, dx, fails, then):
        self._edit(WRITER, Recipe("writer", setting="p", dx=dx, fails=fails), then)

    @rule(pick=picks, part=st.sampled_from(["dx", "dy", "comment"]), then=sequels)
    def edit_a_column_or_comment(self, pick, part, then):
        name = self._node(pick)
        recipe = self.world.recipes[name]
        self._edit(name, replace(recipe, **{part: (getattr(recipe, part) + 1) % MODULUS}), then)

    @rule(pick=picks, parent=values, then=sequels)
    def rewire(self, pick, parent, then):
        if (name := self._node(pick)) not in ("a", WRITER):
            self._edit(name, replace(self.world.recipes[name], left=parent), then)

    @rule(pick=picks, then=sequels)
    def remove(self, pick, then):
        if len(self.world.recipes) > 1:
            self._edit(self._node(pick), None, then)

    @rule(then=sequels)
    def undo(self, then):
        if self.history:
            name, recipe = self.history.pop()
            if recipe or self.world.recipes.keys() > {name}:
                self._declare(name, recipe)
            self._follow(then)

    @rule(then=sequels)
    def rebind_a_parameter(self, then):
        self._set("p", (self.world.p + 1) % MODULUS, then)

    @rule(then=sequels)
    def change_a_parameter_in_place(self, then):
        self._set("nested", (self.world.nested + 1) % MODULUS, then)

    @rule(offset=numbers, then=sequels)
    def define_a_helper_again(self, offset, then):
        self._set("offset", offset, then)

    @rule(setting=st.sampled_from(["fetched", "chosen"]), pick=picks, then=sequels)
    def redirect_a_hidden_read(self, setting, pick, then):
        self._set(setting, self._value(pick), then)

    @rule(
        path=st.sampled_from([INPUT, INPUT, OUTPUT]),
        number=st.sampled_from([0, 1, 2, None]),
        then=sequels,
    )
    def change_a_file(self, path, number, then):
        if path == OUTPUT:
            self.land()  # two writers at once leave nothing that could be expected
        if number is None:
            path.unlink(missing_ok=True)
        else:
            stamp = path.stat() if path.exists() else None
            path.write_text(str(number))
            if stamp:
                os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
        self._follow(then)

    @rule()
    def refresh_all(self):
        self._wait(self.canvas.refresh, asked=self.world.recipes)
        truth, states = Evaluation(self.world), self._states()
        unsure = set()
        if WRITER in states and WRITER not in truth.reads:
            # It holds back a reader only if it was ever seen writing.
            unsure = truth.below(OUTPUT)
        elif self.ledger.may_have_run_in_vain(WRITER):
            # Its result was spoiled or evicted, and an effect is not repeated.
            unsure = truth.below(OUTPUT) | truth.below(WRITER)
        for name in states.keys() - unsure:
            is_right = (states[name] == "success") == (name in truth.reads)
            assert is_right, f"wrong state after a full refresh: {self.canvas.why(name)}"

    @rule(pick=picks, force=st.booleans(), only=st.booleans())
    def refresh_one(self, pick, force, only):
        name = self._node(pick)
        self.ledger.forced.update([name] if force else [])
        self._wait(
            lambda: self.canvas.refresh(name, force=force, only=only),
            asked=[name] if only else [name, *self.canvas.affected(name)],
        )

    @rule(pick=picks)
    def read(self, pick):
        name = self._value(pick)

        def read_and_spoil():
            with contextlib.suppress(NoValueError):
                frame = self.canvas[name]
                if not self.background:
                    self._assert_right(name, frame, Evaluation(self.world))
                frame.loc[:, "x"] = -1

        self._wait(read_and_spoil)

    @rule(held=st.sets(st.sampled_from(LABELS), max_size=8), force=st.booleans(), pick=picks)
    def start_in_the_background(self, held, force, pick):
        names = [self._node(pick)] if force else []
        self.probe.hold(*held)
        self.ledger.forced.update(names)
        self.ledger.asked.update(self.world.recipes)
        self.background.append(self.canvas.start(*names, force=force))

    @rule(everything=st.booleans())
    def cancel(self, everything):
        if everything:
            self.canvas.cancel()
        elif self.background:
            self.background[0].cancel()
        self.land()

    @rule()
    def land(self):
        """Let all background work end."""
        self.probe.release()
        for refresh in self.background:
            finish(refresh)
        eventually(_no_node_has_a_thread, "a thread outlived its run")
        if self.background:
            self.background.clear()
            self.ledger.forget_runs()

    @rule(cache=st.sampled_from(["10GB", 1, 20_000]), memory=st.sampled_from(["1GB", 1]))
    def set_limits(self, cache, memory):
        self.canvas.flush()
        self.canvas.cache_limit, self.canvas.memory_limit = cache, memory
        self.canvas.flush()
        self.ledger.set_limits(small_cache=cache != "10GB", small_memory=memory == 1)

    @rule(backwards=st.booleans(), then=sequels)
    def restart(self, backwards, then):
        self._close()
        self._open()
        for name in sorted(self.world.recipes, reverse=backwards):
            self._add(name, self.world.recipes[name])
        self._follow(then)

    @invariant()
    def every_node_in_success_is_right(self):
        Sitting.steps += 1
        self._pause()
        self.canvas.check()
        truth, states = Evaluation(self.world), self._states()
        if self.background:
            # The file may be half written, and its readers learn of it when the writer ends.
            states = {n: s for n, s in states.items() if n not in truth.below(OUTPUT)}
        else:
            assert "streaming" not in states.values(), f"stuck: {states}"
        for name in [name for name, state in states.items() if state == "success"]:
            assert name in truth.reads, f"wrong value: {name} can have none"
            for output in self.world.recipes[name].outputs(name):
                try:
                    frame = self.canvas.head(output, 4 * self.repeats)
                except NoValueError:
                    is_excused = self.background or self.ledger.may_have_lost_values
                    assert is_excused, f"wrong value: {output} is in success and has none"
                else:
                    self._assert_right(output, frame, truth)
        if states.get(WRITER) == "success" and not self.background:
            assert OUTPUT.read_text() == str(truth.values[WRITER].x[0]), "wrong file"

    def _assert_right(self, name, frame, truth):
        assert name in truth.values, f"wrong value: {name} can have none"
        notebook.assert_holds(name, frame, truth.values[name], self.repeats)

    def _wait(self, action, asked=()):
        """Do something that blocks. It joins the background work, if there is any."""
        alone = not self.background
        self.probe.release()
        self.ledger.before_runs(asked)
        hung = threading.Event()
        watchdog = threading.Timer(PATIENCE, lambda: (hung.set(), self.canvas.cancel()))
        watchdog.start()
        try:
            action()
        finally:
            watchdog.cancel()
        assert not hung.is_set(), "the refresh never ended"
        self.land()
        if alone:
            self.ledger.after_runs(self._states())

    def _pause(self):
        """Give background work the time to reach the places where it is held."""
        if self.background:
            calm = Counter()

            def is_calm():
                calm[moment := (len(self.probe.calls), self.ledger.events)] += 1
                return calm[moment] > 3 or all(refresh.done for refresh in self.background)

            eventually(is_calm, "background work never rests")

    def _follow(self, then):
        if then == "refresh" and not self.background:
            self.refresh_all()
        elif then == "read" and not self.background:
            self.read(-1)

    def _set(self, setting, value, then):
        setattr(self.world, setting, value)
        exec(notebook.plain_cell(setting, value), self.canvas.namespace)
        self._follow(then)

    def _edit(self, name, recipe, then):
        self.history.append((name, self.world.recipes.get(name)))
        self._declare(name, recipe)
        self._follow(then)

    def _declare(self, name, recipe):
        if recipe is None:
            self.canvas.remove(name)
            del self.world.recipes[name]
        elif self.world.would_loop(name, recipe):
            with pytest.raises(CycleError):
                self._add(name, recipe)
        else:
            self._add(name, recipe)
            self.world.recipes[name] = recipe

    def _add(self, name, recipe):
        names, code, options = notebook.declaration(name, recipe)
        self.canvas.add(names, code, **options)
        self.ledger.asked.add(name)

    def _recipe(self, name, draft):
        """`a` has no parents, so the writer, which reads it, never rests on its own file."""
        if name == "a":
            form = "file" if draft["left"] % 2 else "source"
            return Recipe(form, dx=draft["dx"], dy=draft["dy"], setting=draft["setting"])
        parents = {side: self._value(draft[side]) for side in ("left", "right")}
        recipe = Recipe(**{**draft, **parents})
        is_sql = recipe.form in notebook.SQL_FORMS
        return replace(recipe, fails=False, setting="") if is_sql else recipe

    def _node(self, pick):
        names = list(self.world.recipes)
        return names[pick % len(names)]

    def _value(self, pick):
        names = [v for name, recipe in self.world.recipes.items() for v in recipe.outputs(name)]
        return names[pick % len(names)]

    def _states(self):
        return {view.name: view.state for view in self.canvas.views()}

    def _open(self):
        cache = os.path.join(self.folder, "cache")
        self.canvas = Canvas(cache, namespace={"__name__": "__main__"}, max_workers=self.workers)
        exec(notebook.prelude(self.world, self.repeats), self.canvas.namespace)
        self.ledger.follow(self.canvas)

    def _close(self):
        self.canvas.cancel()
        try:
            self.land()
        finally:
            self.canvas.close()


def _no_node_has_a_thread():
    names = {f"canvasdag-{name}" for name in (*NODES, WRITER, "exclusive")}
    return names.isdisjoint(thread.name for thread in threading.enumerate())


def sit(steps, first_seed=0):
    """Take at least this many steps, in sittings of up to 40, and say how many it was."""
    options = settings(
        max_examples=10,
        stateful_step_count=40,
        deadline=None,
        database=None,
        # Threads make a failure hard to repeat, so the first one is reported as it is.
        phases=[Phase.generate],
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    Sitting.steps, Sitting.complaint = 0, None
    while Sitting.steps < steps:
        try:
            run_state_machine_as_test(seed(first_seed)(Sitting), settings=options)
        except Flaky as flaky:  # a race that does not repeat is a fault all the same
            raise (Sitting.complaint or flaky) from None
        first_seed += 1
    return Sitting.steps
