"""Signs, seen before a run, that code is volatile or must have the calling thread."""

from collections.abc import Mapping

from canvasdag.inputs.bytecode import CodeFacts
from canvasdag.values import Findings

_PYPLOT_WORDS = frozenset({"pyplot", "pylab", "seaborn", "plot", "hist", "boxplot"})
_PYPLOT_MODULES = ("matplotlib", "pylab", "seaborn")
_TERMINAL_WORDS = frozenset({"input", "getpass", "breakpoint", "set_trace", "get_ipython"})
_PROCESS_WORDS = frozenset(
    {"chdir", "redirect_stdout", "redirect_stderr", "catch_warnings", "option_context", "signal"}
)
_CLOCK_WORDS = frozenset({"now", "utcnow", "today"})


def volatile_code(facts: CodeFacts, scope: Mapping[str, object]) -> tuple[str, ...]:
    return () if facts.words.isdisjoint(_CLOCK_WORDS) else ("reads the clock",)


def volatile_value(findings: Findings) -> tuple[str, ...]:
    return ("reads the clock",) if "time.time" in findings.references else ()


def exclusive_code(facts: CodeFacts) -> tuple[str, ...]:
    reasons = []
    if not facts.words.isdisjoint(_PYPLOT_WORDS) or _has_pyplot(facts.imports):
        reasons.append("pyplot")
    if not facts.words.isdisjoint(_TERMINAL_WORDS):
        reasons.append("terminal")
    if not facts.words.isdisjoint(_PROCESS_WORDS):
        reasons.append("process state")
    return tuple(reasons)


def exclusive_value(findings: Findings) -> tuple[str, ...]:
    if _has_pyplot(findings.modules):
        return ("pyplot",)
    return ("shared state",) if findings.stateful else ()


def _has_pyplot(modules: frozenset[str] | set[str]) -> bool:
    return any(module.partition(".")[0] in _PYPLOT_MODULES for module in modules)
