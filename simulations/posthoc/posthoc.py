"""What an adaptive test would have made of answers that people really gave."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cat.bank import Bank
from cat.chance import checked_seed
from cat.design import Design
from cat.engine import engine_for
from cat.errors import InputError, Problem
from cat.scoring import grades_of
from cat.step.state import STOP_REASONS
from itembank.responses import Responses
from itembank.scoring import score
from simulations.posthoc.agreement import Figures, agreement, mean_of, saving
from simulations.posthoc.answered import Answered
from simulations.posthoc.forms import Form, Forms
from simulations.posthoc.replay import Replayed, replay
from simulations.simulate.summary import design_keys

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = (
    *("id", "length", "ability", "see", "stop_reason", "decision"),
    *("full_length", "full_ability", "full_see", "fixed_ability", "fixed_see", "seed"),
)


@dataclass(frozen=True, eq=False, repr=False)
class PostHoc:
    """Four tests of the same people, each with arrays `ability`, `see` and `length`.

    `adaptive` is the replay, and `full` is what `score` makes of all their answers. `same_length`
    is the best fixed form as long as the replay's mean, and `same_precision` the shortest whose
    mean SEE is no worse. `left_out` names those whose answers allow no test under the design.
    """

    design: Design
    seed: int
    person_ids: tuple[str, ...]
    left_out: tuple[str, ...]
    adaptive: Replayed
    full: Form
    same_length: Form
    same_precision: Form
    saving: Figures

    def __repr__(self) -> str:
        lengths = f"{self.adaptive.length.mean():.1f} of {self.full.length.mean():.1f} items"
        return f"<Replay of {len(self.person_ids):,} persons: {lengths}>"

    @cached_property
    def persons(self) -> "pd.DataFrame":
        """A row per person. With their `seed`, a `Session` gives the same test."""
        import pandas as pd

        return pd.DataFrame(dict(zip(COLUMNS, self._columns(), strict=True)))

    def rows(self) -> list[tuple[Any, ...]]:
        """Each person's COLUMNS, as plain Python values."""
        return list(zip(*(column.tolist() for column in self._columns()), strict=True))

    def summary(self) -> dict[str, Any]:
        """The document that `raschcat posthoc --json` prints."""
        stops = np.bincount(self.adaptive.stop_reason).tolist()
        forms = {"same_length": self.same_length, "same_precision": self.same_precision}
        return {
            "persons": len(self.person_ids),
            "left_out": len(self.left_out),
            "adaptive": self._figures(self.adaptive, self.adaptive.grade),
            **{
                name: self._figures(form, grades_of(self.design, form.ability))
                | {"items": list(form.items)}
                for name, form in forms.items()
            },
            "full": mean_of("mean_length", self.full.length) | mean_of("mean_see", self.full.see),
            **self.saving,
            "stop_reasons": {STOP_REASONS[k]: count for k, count in enumerate(stops) if count},
            "design": design_keys(self.design),
            "seed": self.seed,
        }

    def _figures(self, test: Replayed | Form, grades: ArrayLike) -> Figures:
        figures = mean_of("mean_length", test.length) | mean_of("mean_see", test.see)
        figures |= agreement(test.ability, self.full.ability)
        if self.design.cuts:
            same = np.equal(grades, grades_of(self.design, self.full.ability))
            figures |= mean_of("same_decision", same.astype(np.int64))
        return figures

    def _columns(self) -> list[Any]:
        adaptive, full, fixed = self.adaptive, self.full, self.same_length
        names = np.array(self.design.grade_names if self.design.cuts else [None], object)
        return [
            *(np.array(self.person_ids, object), adaptive.length, adaptive.ability, adaptive.see),
            *(np.array(STOP_REASONS, object)[adaptive.stop_reason], names[adaptive.grade]),
            *(full.length, full.ability, full.see, fixed.ability, fixed.see, adaptive.seed),
        ]


def posthoc(
    bank: Bank,
    responses: "Responses | pd.DataFrame | ArrayLike",
    design: Design | None = None,
    *,
    seed: int | None = None,
) -> PostHoc:
    """Give each person the adaptive test, answering it with the answers that they really gave.

    They are offered only items that they answered. Responses are read as `score` reads them, and
    every measure uses the design's estimator. `seed` breaks ties and makes any random choices.
    """
    design, seed = engine_for(bank, design).design, checked_seed(seed)
    engine = engine_for(bank, design.replace(pretest_items=None))  # They change no score.
    prior = {"prior_mean": design.prior_mean, "prior_sd": design.prior_sd}
    scored = score(bank, responses, estimator=design.estimator, **prior)
    answered = Answered.of(bank, scored.responses)
    everyone = replay(engine, answered, seed)
    kept = everyone.length > 0
    if not kept.any():
        message = "Nobody answered enough active items for a test under this design."
        remedy = "Check the items' status in the bank, or loosen the design's rules on content."
        raise InputError(Problem(message, remedy, code="too_little_data"), scored.responses.source)

    adaptive = Replayed._make(column[kept] for column in everyone)
    full = Form(
        scored.responses.item_ids, scored.ability[kept], scored.see[kept], scored.answers[kept]
    )
    forms = Forms(engine, answered.of_persons(kept), full.ability)
    needed = forms.shortest(adaptive.see.mean())
    shorter, enough = forms.of_length(max(needed - 1, 1)), forms.of_length(needed)
    ids = np.array(scored.person_ids, object)
    return PostHoc(
        design=design,
        seed=seed,
        person_ids=tuple(ids[kept]),
        left_out=tuple(ids[~kept]),
        adaptive=adaptive,
        full=full,
        same_length=forms.of_length(forms.nearest(adaptive.length.mean())),
        same_precision=enough,
        saving=saving(adaptive.length, adaptive.see, shorter, enough),
    )
