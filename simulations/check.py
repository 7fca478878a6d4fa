"""Whether a bank can meet a design, in plain words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from cat.bank import Bank
from cat.batch import BLOCK
from cat.design import Design
from cat.engine import Engine, engine_for
from simulations.checks import outcomes
from simulations.checks.finding import Finding, items
from simulations.checks.idle import idle_items
from simulations.checks.reach import Reach
from simulations.checks.shortage import plan_supply, shortages
from simulations.checks.trial import Trial
from simulations.checks.writing import Batch, Plan, batches

# Work is bounded by counts, never by the clock, so that a check is the same on any computer.
_ANSWERS = 1_000_000  # The most in one trial.
_SHADOW_ANSWERS = 4_000
_PYTHON_ANSWERS = 30_000
_FEWEST_EXAMINEES = 20
_ITEMS_TRIED = 500_000  # The most, over all the enlarged banks that are tried.
_ATTEMPTS = 12
_QUICK = 10  # A quick check does this many times less.


@dataclass(frozen=True)
class Check:
    """The `findings`, worst first, and the items `to_write` that would mend them.

    The figures are those of the trial, on `examinees` people of standard normal ability.
    """

    findings: tuple[Finding, ...]
    to_write: tuple[Batch, ...]
    examinees: int
    mean_length: float
    mean_see: float
    max_exposure: float

    @property
    def ok(self) -> bool:
        """Whether the bank meets the design: no finding is more than a note."""
        return all(finding.severity == "note" for finding in self.findings)

    def summary(self) -> dict[str, Any]:
        """The document that `raschcat check --json` prints."""
        fields = asdict(self)
        return (
            {"ok": self.ok} | fields | {key: list(fields[key]) for key in ("findings", "to_write")}
        )


def check(bank: Bank, design: Design | None = None, quick: bool = False) -> Check:
    """Try a design on a bank, and say where it falls short. The same inputs give the same check.

    A design that cannot run at all raises `InputError`. A `quick` check tests fewer people, and
    judges `constraints` by counting alone.
    """
    engine = plain = engine_for(bank, design)
    design, thrift = engine.design, _QUICK if quick else 1
    if design.constraints:
        plain = Engine(bank, design.replace(constraints=None))
    trial = plain_trial = _trial(plain, thrift)
    if design.constraints and not quick:
        trial = _trial(engine, thrift)

    reach = Reach(engine, design.see) if design.see else None
    plan = reach.plan() if reach else Plan()
    attempts = min(_ATTEMPTS, _ITEMS_TRIED // thrift // len(bank))
    to_write = batches(engine, plan_supply(plain_trial, plan, attempts) if attempts else plan)
    advice = _advice(to_write)
    findings = [
        *(reach.findings(advice) if reach else ()),
        *shortages(trial, advice),
        *outcomes.thin_constraints(engine),
        *outcomes.target_missed(trial, reach.share_out if reach else 0.0),
        *outcomes.decisions(trial),
        *outcomes.seen_by_all(trial),
        *idle_items(engine),
    ]
    return Check(
        tuple(sorted(findings, key=lambda finding: finding.severity == "note")),
        to_write,
        trial.examinees,
        trial.mean_length,
        float(trial.rows.see.mean()),
        trial.top_exposure,
    )


def _trial(engine: Engine, thrift: int) -> Trial:
    answers = _PYTHON_ANSWERS if engine.rules.guided else _ANSWERS
    answers = _SHADOW_ANSWERS if engine.design.constraints else answers
    longest = min(engine.design.max_items, len(engine.bank))
    return Trial(engine, max(min(answers // longest, BLOCK) // thrift, _FEWEST_EXAMINEES))


def _advice(to_write: Sequence[Batch]) -> str:
    """The plan in a sentence."""
    if not to_write:
        return ""
    by_logit, by_area = Counter[float](), Counter[str]()
    for batch in sorted(to_write, key=lambda batch: batch.difficulty):
        by_logit[batch.difficulty] += batch.count
        by_area[f'in "{batch.area}"' if batch.area else "in other areas"] += batch.count
    where = ", ".join(f"{count:,} at {logit:g}" for logit, count in by_logit.items())
    areas = ", ".join(f"{count:,} {area}" for area, count in by_area.most_common())
    named = any(batch.area for batch in to_write)
    return f"Write {items(by_logit.total())}: {where} logits{f'; {areas}' if named else ''}."
