"""Whether a bank can meet a design, in plain words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from cat.bank import Bank
from cat.design import Design
from cat.engine import Engine, engine_for
from cat.simulated.batch import BLOCK
from itembank.reports.finding import Finding, items
from simulations.checks import outcomes
from simulations.checks.cuts import check_cuts, outlying_cuts
from simulations.checks.idle import idle_items
from simulations.checks.questions import find_doubts
from simulations.checks.reach import OUT_OF_REACH, Reach
from simulations.checks.search import plan_supply
from simulations.checks.shortage import cap_costs, shortages
from simulations.checks.trial import Trial
from simulations.checks.writing import Batch, Plan, batches

# Work is bounded by counts, never by the clock, so that a check is the same on any computer.
_ANSWERS = 1_000_000  # The most in one trial.
_GUESSED_ANSWERS = 80_000  # Items that can be guessed are much slower to simulate.
_PYTHON_ANSWERS = 30_000
_SHADOW_ANSWERS = 4_000
_FEWEST_EXAMINEES = 20
_LARGEST_ENLARGED = 50_000  # A larger bank is not tried again with more items.
_QUICK = 10  # A quick check does this many times less.


@dataclass(frozen=True)
class Check:
    """The `findings`, worst first, and the items `to_write` that would mend them.

    The figures are those of the trial, on `examinees` people of standard normal ability.
    `doubts` are about how the questions look, and have no part in `ok`.
    """

    findings: tuple[Finding, ...]
    to_write: tuple[Batch, ...]
    examinees: int
    mean_length: float
    mean_see: float
    max_exposure: float
    doubts: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        """Whether the bank meets the design: no finding is more than a note."""
        return all(finding.severity == "note" for finding in self.findings)

    def summary(self) -> dict[str, Any]:
        """The document that `raschcat check --json` prints."""
        fields = asdict(self)
        lists = {key: list(fields[key]) for key in ("findings", "to_write", "doubts")}
        return {"ok": self.ok} | fields | lists


def check(bank: Bank, design: Design | None = None, quick: bool = False) -> Check:
    """Try a design on a bank, and say where it falls short. The same inputs give the same check.

    A design that cannot run at all, or whose cut is far outside the bank, raises `InputError`.
    A `quick` check tests fewer people, judges `constraints` by counting alone, and reads no
    question.
    """
    engine = plain = engine_for(bank, design)
    check_cuts(engine)
    design, thrift = engine.design, _QUICK if quick else 1
    if design.constraints:
        plain = Engine(bank, design.replace(constraints=None))
    trial = plain_trial = _trial(plain, thrift)
    if design.constraints and not quick:
        trial = _trial(engine, thrift)

    reach = Reach(engine, design.see) if design.see else None
    plan, mended = reach.plan() if reach else Plan(), set[str]()
    if len(bank) <= _LARGEST_ENLARGED // thrift:
        plan, mended = plan_supply(plain_trial, plan, rough=quick and not engine.pool.rasch)
    if reach and reach.mendable:
        mended.add(OUT_OF_REACH)
    findings = [
        *outlying_cuts(engine),
        *shortages(trial),
        *(reach.findings() if reach else ()),
        *cap_costs(trial),
        *outcomes.thin_constraints(trial, design),
        *outcomes.target_missed(trial, reach.share_out if reach else 0.0),
        *outcomes.grade_shares(trial),
        *outcomes.decisions(trial),
        *outcomes.seen_by_all(trial),
        *idle_items(engine),
    ]
    findings.sort(key=lambda finding: finding.severity == "note")
    to_write = batches(engine, plan) if any(each.code in mended for each in findings) else ()
    return Check(
        tuple(_advised(findings, mended, to_write)),
        to_write,
        trial.examinees,
        trial.mean_length,
        float(trial.rows.see.mean()),
        trial.top_exposure,
        () if quick else find_doubts(bank, engine),
    )


def _trial(engine: Engine, thrift: int) -> Trial:
    answers = _GUESSED_ANSWERS if engine.bank.guessing.any() else _ANSWERS
    answers = _PYTHON_ANSWERS if engine.rules.guided else answers
    answers = _SHADOW_ANSWERS if engine.design.constraints else answers
    longest = min(engine.design.max_items, len(engine.bank))
    return Trial(engine, max(min(answers // longest, BLOCK) // thrift, _FEWEST_EXAMINEES))


def _advised(findings: list[Finding], mended: set[str], plan: Sequence[Batch]) -> Iterator[Finding]:
    """Give the plan with the first finding that it mends, and point to it from the others."""
    advice = _in_words(plan)
    for finding in findings:
        if finding.code in mended:
            otherwise = finding.remedy[0].lower() + finding.remedy[1:]
            yield replace(finding, remedy=f"{advice} Or {otherwise}")
            advice = f"Write the same {items(sum(batch.count for batch in plan))}."
        else:
            yield finding


def _in_words(to_write: Sequence[Batch]) -> str:
    by_logit, by_area = Counter[float](), Counter[str]()
    for batch in sorted(to_write, key=lambda batch: batch.difficulty):
        by_logit[batch.difficulty] += batch.count
        by_area[f'in "{batch.area}"' if batch.area else "in other areas"] += batch.count
    where = ", ".join(f"{count:,} at {logit:g}" for logit, count in by_logit.items())
    areas = ", ".join(f"{count:,} {area}" for area, count in by_area.most_common())
    named = any(batch.area for batch in to_write)
    return f"Write {items(by_logit.total())}: {where} logits{f'; {areas}' if named else ''}."
