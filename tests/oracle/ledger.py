"""Keeps count of what ran, and objects to each run that was not needed or not asked for."""

from collections import Counter

from canvasdag.engine.events import NodeChanged
from tests.oracle.oracle import OUTPUT, Evaluation


class Ledger:
    def __init__(self, world):
        self.events = 0
        self.asked = set()
        """The nodes that were declared or refreshed, and have not run for that yet."""
        self.forced = set()
        """The nodes that were forced and have not succeeded since: their old runs are in doubt."""
        self.shares_buffers = False
        self.may_have_lost_values = False
        self._world = world
        self._stored = set()
        self._started, self._ran = Counter(), Counter()
        self._output = None

    def follow(self, canvas):
        def note(event):
            self.events += 1
            if isinstance(event, NodeChanged):
                view = canvas.view(event.name)
                self._started[event.name] += event.state == "streaming" and not view.progress
                self._ran[event.name] += event.state == "success" and not view.reused

        self.may_have_lost_values = False
        canvas.subscribe(note)

    def set_limits(self, *, small_cache, small_memory):
        # A value that has left memory may be spoiled while it waits to be written.
        if small_cache or (small_memory and self.shares_buffers):
            self.may_have_lost_values = True
            self._stored.clear()

    def may_have_run_in_vain(self, name):
        return self._was_spoiled(name) or (self._started[name] and self.may_have_lost_values)

    def _was_spoiled(self, name):
        """Whether a node may have run beside one that wrote to the buffers they share."""
        forms = {self._world.recipes[other].form for other in +self._started}
        return self.shares_buffers and self._started[name] and "write through" in forms

    def forget_runs(self):
        """Background work saw the world in several states, so nothing is known of its runs."""
        if self.shares_buffers:
            self._stored.clear()

    def before_runs(self, asked):
        self.asked.update(asked)
        self._started.clear()
        self._ran.clear()
        self._output = _output()

    def after_runs(self, states):
        """For runs during which the user changed nothing."""
        truth, recipes = Evaluation(self._world), self._world.recipes
        started = +self._started
        for name in started:
            is_manual = recipes[name].option == "manual" or (
                recipes[name].form == "writer" and self._ran[name] and not recipes[name].fails
            )
            assert name in self.asked or not is_manual, f"needless run: {name} was not asked"

        if any(map(self._was_spoiled, started)):
            self._stored.clear()  # what it spoiled may not have been written yet
        elif not self.may_have_lost_values:
            # Readers that are not known to be its children may have met the file half written.
            moved = truth.below(OUTPUT) if "w" in started else set()
            if self._output != _output():
                moved.add("w")
            for name in started.keys() - moved:
                self._assert_needed(name, truth)
            self._stored.update(
                truth.reads[name]
                for name in +self._ran
                if states[name] == "success" and name in truth.reads
            )
        current = {name for name, state in states.items() if state == "success"}
        self.asked -= current
        self.forced -= current

    def _assert_needed(self, name, truth):
        recipe = self._world.recipes[name]
        # A name that is only known at run time may stop a run until its node is current.
        starts = 2 if recipe.form in ("chosen", "reader") else 1
        assert self._started[name] <= starts, f"needless run: {name} ran twice"
        is_stored = truth.reads.get(name) in self._stored and recipe.option != "no_cache"
        is_needed = name in self.forced or not is_stored
        assert is_needed, f"needless run: an equal run of {name} is stored"


def _output():
    return OUTPUT.read_text() if OUTPUT.exists() else None
