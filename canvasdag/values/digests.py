"""The digest and the fingerprint of any value."""

from collections.abc import Iterable, Iterator

import pandas as pd

from canvasdag.values.definitions import Namespace, is_defined_here
from canvasdag.values.digesting import code_rules, frames, library_rules, object_rules
from canvasdag.values.digesting.arrow import fingerprint_table
from canvasdag.values.digesting.hashing import ATOMS, BYTES_PER_MICROSECOND, hash_plain
from canvasdag.values.digesting.spelling import digest_spelled, is_long
from canvasdag.values.digesting.walk import Rule, Walk
from canvasdag.values.findings import Findings, Fingerprint, UndigestableError
from canvasdag.values.sqltable import SqlTable

_RULES = code_rules.RULES | object_rules.RULES | library_rules.RULES
_WORTH_LOOKING_UP = 10_000  # rows; shorter columns are hashed sooner than they are found


def digest(value: object, findings: Findings | None = None) -> str:
    """Equal for equal values in any process. Raises UndigestableError."""
    return fingerprint(value, findings).digest


def fingerprint(
    value: object,
    findings: Findings | None = None,
    known: Iterable[tuple[object, Fingerprint]] = (),
) -> Fingerprint:
    """A column that is the very memory of one in `known`, which are intact, is not hashed again."""
    findings = findings or Findings()
    if type(value) in ATOMS:
        size = len(value) if isinstance(value, str | bytes) else 0
        findings.weight += 1 + size // BYTES_PER_MICROSECOND
        return Fingerprint(hash_plain(value))
    if isinstance(value, SqlTable):
        return fingerprint_table(value.arrow, "sql", findings)
    walk = new_walk(findings)
    if type(value) is not pd.DataFrame:
        # Only a whole value is spelled, since a part may share objects with the rest.
        spelled = digest_spelled([[value]], walk) if is_long(value) else None
        return Fingerprint(spelled or walk.digest(value))
    return frames.fingerprint_frame(value, walk, _places(value, known))


def effort(frame: pd.DataFrame, known: Iterable[tuple[object, Fingerprint]]) -> float:
    """Roughly the seconds that `fingerprint` would take."""
    return frames.effort(frame, _places(frame, known))


def new_walk(findings: Findings) -> Walk:
    return Walk(findings, _rule_for)


def try_digest(value: object, namespace: Namespace) -> str | None:
    try:
        return digest(value, Findings(namespace))
    except UndigestableError:
        return None


def _places(frame: pd.DataFrame, known: Iterable[tuple[object, Fingerprint]]) -> frames.Digests:
    rows = len(frame.index)
    return frames.digests_by_place(_frames_among(known, rows)) if rows >= _WORTH_LOOKING_UP else {}


def _frames_among(
    known: Iterable[tuple[object, Fingerprint]], rows: int
) -> Iterator[tuple[pd.DataFrame, Fingerprint]]:
    for parent, found in known:
        if isinstance(parent, SqlTable) and parent.lent:
            parent, found = parent.lent
        if type(parent) is pd.DataFrame and found.columns and len(parent.index) == rows:
            yield parent, found


def _rule_for(kind: type) -> Rule:
    if rule := object_rules.EXACT_RULES.get(kind):
        return rule
    names = [f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__]
    rule = next((_RULES[name] for name in names if name in _RULES), object_rules.any_object)
    if rule is object_rules.frozen_object and is_defined_here(kind):
        return object_rules.any_object  # the notebook's subclass may have state
    return rule
