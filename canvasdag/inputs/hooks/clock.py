"""Sees the user's code read the clock. What a library times for itself does not count."""

import datetime
import time

from canvasdag.inputs.hazards import CALENDAR_FUNCTIONS, CLOCK, CLOCK_FUNCTIONS
from canvasdag.inputs.hooks.callers import Call, Hook
from canvasdag.inputs.hooks.patching import spend, watch, watch_lookup
from canvasdag.inputs.recorder import Recorder

# These read it only when asked to, as in `Timestamp("today")`.
_TELLS_TIME = frozenset(
    {"pandas", "arrow", "pendulum", "dateparser", "parsedatetime", "humanize", "whenever", "faker"}
)


def _read(recorder: Recorder, call: Call) -> None:
    if call.frame is call.user or (call.frames and _TELLS_TIME.issuperset(call.packages())):
        recorder.mark_volatile(CLOCK)
        spend(recorder, _read)


def _read_unless_given(position: int) -> Hook:
    def hook(recorder: Recorder, call: Call) -> None:
        if call.argument(position) is None:
            _read(recorder, call)

    return hook


def install() -> None:
    watch(time, CLOCK_FUNCTIONS, _read)
    for name in CALENDAR_FUNCTIONS.split():
        watch(time, name, _read_unless_given(1 if name == "strftime" else 0))
    watch_lookup(datetime.datetime, "now", _read)
    watch_lookup(datetime.datetime, "utcnow", _read)
    watch_lookup(datetime.date, "today", _read)
