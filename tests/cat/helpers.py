import json
import os
import subprocess
import sys
from pathlib import Path

from hypothesis import strategies as st

import raschcat as rc

ROOT = Path(__file__).parents[2]
ESTIMATORS = ("ml", "wle", "eap", "map")

logits = st.floats(-6, 6).map(lambda value: round(value, 3))
right_wrong_items = st.lists(st.lists(logits, min_size=1, max_size=1), min_size=1, max_size=70)
mixed_items = st.lists(st.lists(logits, min_size=1, max_size=5), min_size=1, max_size=25)
any_items = st.one_of(right_wrong_items, mixed_items)
seeds = st.integers(0, 2**53 - 1)


@st.composite
def records(draw):
    """Items, as lists of steps, and a score on each."""
    items = draw(any_items)
    return items, [draw(st.integers(0, len(steps))) for steps in items]


def answered(items, scores, **design):
    """A session that was given these items in this order."""
    bank = items if isinstance(items, rc.Bank) else rc.Bank.from_steps(items)
    design = rc.Design(length=len(bank), **design)
    return rc.Session.resume(bank, design, seed=0, items=bank.ids[: len(scores)], scores=scores)


def take(session, scores):
    """Answer with these scores for as long as the test lasts."""
    for score in scores:
        if session.done:
            break
        session.answer(score)
    return session


def outcome(session):
    return session.items, session.scores, session.ability, session.see, session.stop_reason


def python(code, folder=ROOT, **environment):
    """Run code in a new process. Returns the JSON that it prints, and its standard error."""
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr
