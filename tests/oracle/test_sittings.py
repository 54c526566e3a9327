"""Random sittings against the oracle. CANVASDAG_ORACLE_STEPS=100000 makes it a long run."""

import os

import pytest

from canvasdag.engine import recall
from canvasdag.engine.loans import Loans
from canvasdag.inputs.variables import Variables
from canvasdag.store import Store
from tests.oracle.sitting import sit

STEPS = int(os.environ.get("CANVASDAG_ORACLE_STEPS", 400))


@pytest.fixture(autouse=True)
def every_term_is_worth_keeping(monkeypatch):
    monkeypatch.setattr(recall, "SLOW_SECONDS", 0)
    monkeypatch.setattr(recall, "PAYOFF", 0)


@pytest.mark.timeout(300 + STEPS)
def test_no_sitting_leaves_a_wrong_value_a_stuck_node_or_a_needless_run():
    print(f"{sit(STEPS):,} steps")


@pytest.mark.parametrize(
    ("owner", "method", "planted", "complaint"),
    [
        (Variables, "forget", lambda *_: None, "wrong value"),
        (Loans, "are_intact", lambda _: True, "wrong value"),
        (Store, "traces", lambda *_: [], "needless run"),
        (recall.Recall, "_key", lambda _, term, operands: term.code, "wrong value"),
    ],
    ids=[
        "changes in place are missed",
        "writes to a parent are missed",
        "stored runs are missed",
        "columns are kept blindly",
    ],
)
def test_a_planted_bug_is_caught(monkeypatch, owner, method, planted, complaint):
    monkeypatch.setattr(owner, method, planted)
    with pytest.raises(AssertionError, match=complaint):
        sit(5000)
