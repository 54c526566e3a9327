"""Signs, seen before a run, that code is volatile or must have the calling thread.

Hooks find out most of this as the code runs. What is here they cannot see, or would see only
after work that a node on a worker then has to repeat.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from canvasdag.inputs.bytecode import CodeFacts
from canvasdag.values import Findings

CLOCK = "reads the clock"
GLOBAL_RANDOM = "uses the global random generator"
UNSEEDED = "uses unseeded random numbers"
CLOCK_FUNCTIONS = (
    "time time_ns monotonic monotonic_ns perf_counter perf_counter_ns process_time"
    " process_time_ns thread_time thread_time_ns clock_gettime clock_gettime_ns"
)
CALENDAR_FUNCTIONS = "localtime gmtime ctime asctime strftime"

# Compiled functions, which no hook reaches once a cell has imported them by name.
_UNHOOKED = {
    **{f"time.{name}": CLOCK for name in f"{CLOCK_FUNCTIONS} {CALENDAR_FUNCTIONS}".split()},
    **{f"datetime.datetime.{name}": CLOCK for name in ("now", "utcnow", "today")},
    **{f"{system}.urandom": UNSEEDED for system in ("posix", "nt")},
    **{
        f"{system}.{name}": f"calls `{name}`, which is tracked only as `os.{name}`"
        for system in ("posix", "nt")
        for name in ("stat", "lstat", "access", "getcwd", "readlink")
    },
    "datetime.date.today": CLOCK,
    **dict.fromkeys(("random.random", "random.getrandbits"), GLOBAL_RANDOM),
    "_duckdb.connect": "calls `connect`, which is tracked only as `duckdb.connect`",
    "_duckdb.execute": "calls `execute`, which is tracked only as `duckdb.execute`",
}
_SQL = re.compile(r"\b(select|where|order\s+by|values)\b", re.IGNORECASE)
_SQL_CLOCK = re.compile(
    r"""\bcurrent_(date|time|timestamp)\b | \blocaltime(stamp)?\b(?!') | [(,]\s*'now'
    | \b(now|today|ago|get_current_\w+|current_local\w+|transaction_timestamp)"?\s*\(
    | \b(date|time|datetime|julianday|unixepoch)\s*\(\s*\) | \bstrftime\s*\(\s*'[^']*'\s*\)
    | \bage"?\s*\([^,()]*\)""",
    re.IGNORECASE | re.VERBOSE,
)
_SQL_CHANCE = re.compile(
    r"""\b(random(blob)?|uuid(v\d)?|gen_random_uuid|reservoir_quantile)"?\s*\(
    | \b(using\s+sample|tablesample)\b (?![^;]*?(repeatable|,\s*\d+\s*\)))""",
    re.IGNORECASE | re.VERBOSE,
)
_SQL_WORDS = frozenset(
    {"execute", "executemany", "executescript", "read_sql", "read_sql_query", "read_database"}
)
_KERNEL_NAMES = frozenset(
    {"user_ns", "user_global_ns", "user_module", "__main__", "f_globals", "__globals__"}
)

_PLOT_METHODS = frozenset({"plot", "hist", "boxplot"})
_PYPLOT_MODULES = ("matplotlib", "pylab", "seaborn")
_TERMINAL_WORDS = frozenset({"getpass", "breakpoint", "set_trace", "get_ipython"})
_PROCESS_WORDS = frozenset(
    {"chdir", "redirect_stdout", "redirect_stderr", "catch_warnings"}
    | {"option_context", "set_option", "reset_option"}
)


def sql_causes(text: str) -> list[str]:
    """Why this SQL may give another result from the same data."""
    signs = (_SQL_CLOCK, CLOCK), (_SQL_CHANCE, UNSEEDED)
    return [cause for sign, cause in signs if sign.search(text)]


def volatile_code(facts: CodeFacts, scope: Mapping[str, object]) -> tuple[str, ...]:
    causes = _volatile_code(facts)
    if not facts.words.isdisjoint(_SQL_WORDS):  # the query may be in a variable
        texts = (scope.get(word) for word in facts.words)
        causes += _in_queries(text for text in texts if isinstance(text, str))
    return causes


@lru_cache(maxsize=4096)
def _volatile_code(facts: CodeFacts) -> tuple[str, ...]:
    words, causes = facts.words, _in_queries(facts.strings)
    if "datetime64" in words and not {"now", "today"}.isdisjoint(facts.strings):
        causes += (CLOCK,)
    if not words.isdisjoint(_KERNEL_NAMES) or ("modules" in words and "__main__" in facts.strings):
        causes += ("looks up variables through the kernel",)
    return causes


def _in_queries(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(cause for text in texts if _SQL.search(text) for cause in sql_causes(text))


def volatile_value(findings: Findings) -> tuple[str, ...]:
    return tuple(sorted({_UNHOOKED[name] for name in findings.references & _UNHOOKED.keys()}))


@lru_cache(maxsize=4096)
def exclusive_code(facts: CodeFacts) -> tuple[str, ...]:
    words, reasons = facts.words, []
    plots = not words.isdisjoint(_PLOT_METHODS) and not facts.attributes.isdisjoint(_PLOT_METHODS)
    if plots or _has_pyplot(facts.imports):
        reasons.append("pyplot")
    if not words.isdisjoint(_TERMINAL_WORDS) or ("input" in words and "input" in facts.loads):
        reasons.append("terminal")
    if (
        not words.isdisjoint(_PROCESS_WORDS)
        or "signal" in facts.imports
        or {"random", "seed"} <= words
        or ("duckdb" in words and "connect" not in words)
    ):
        reasons.append("process state")
    return tuple(reasons)


def exclusive_value(findings: Findings) -> tuple[str, ...]:
    if _has_pyplot(findings.modules):
        return ("pyplot",)
    return ("shared state",) if findings.stateful or "signal" in findings.modules else ()


def _has_pyplot(modules: frozenset[str] | set[str]) -> bool:
    return any(module.partition(".")[0] in _PYPLOT_MODULES for module in modules)
