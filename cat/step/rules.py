"""Turn a design into the numbers that the kernels read."""

import math
from statistics import NormalDist

import numpy as np

from cat.blueprint.areas import areas_of
from cat.blueprint.blueprint import Blueprint
from cat.design import CLASSIFIERS, ESTIMATORS, SELECTORS, Design
from cat.errors import InputError, Problem
from cat.step.estimating.posterior import lay_prior
from cat.step.state import IN_PYTHON, LENGTH, MAX_INFO, MAX_ITEMS, Pool, Rules

_SCORED_PER_PRETEST = 4  # Where a classifier may stop a test at any length.


def estimation_rules(pool: Pool, design: Design, longest: int, easing: float = 0.0) -> Rules:
    rules = Rules(
        estimator=ESTIMATORS.index(design.estimator),
        prior_mean=design.prior_mean,
        prior_sd=design.prior_sd,
        keeps_posterior=design.estimator == "eap" or design.selector == "posterior_info",
        keeps_cumulants=design.estimator != "eap" or design.classifier == "glr",
        easing=easing,
    )
    if rules.keeps_posterior:
        lay_prior(pool, rules, longest * float(np.median(pool.peak)) + design.prior_sd**-2)
    return rules


def rules_of(blueprint: Blueprint) -> Rules:
    pool, design = blueprint.pool, blueprint.design
    peak = pool.peak[blueprint.scored[: pool.size]]
    horizon = _earliest_end(design, peak.max())
    likely = horizon if design.see else design.max_items
    rules = estimation_rules(pool, design, likely, _easing(blueprint))
    areas = blueprint.areas
    if design.constraints:  # The shadow test sees to the areas too.
        areas = areas_of(blueprint.bank, pool, Design(max_items=design.max_items))
    rules.set(
        guided=bool(design.constraints or design.stop_rule or callable(design.selector)),
        selector=IN_PYTHON if callable(design.selector) else SELECTORS.index(design.selector),
        randomesque=design.randomesque,
        capped=design.capped,
        units=blueprint.units,
        areas=areas,
        horizon=horizon,
        pretest_items=design.pretest_items,
        pretest_span=_pretest_span(blueprint, horizon),
        see=design.see or 0.0,
        min_items=design.min_items,
        max_items=design.max_items,
        reason_at_max=LENGTH if design.length else MAX_ITEMS,
        least_information=(design.min_information or 0.0) * np.median(peak),
        cut_count=len(design.cuts),
        cuts=design.cuts,
        classifier=CLASSIFIERS.index(design.classifier or "ci"),
        indifference=design.indifference,
    )
    if design.classifier == "ci":
        rules.pass_at = NormalDist().inv_cdf((1 + design.confidence) / 2)
        rules.fail_at = -rules.pass_at
    else:
        rules.pass_at = math.log((1 - design.beta) / design.alpha)
        rules.fail_at = math.log(design.beta / (1 - design.alpha))
    greedy = rules.selector == MAX_INFO and rules.randomesque == 1
    bound = rules.guided or rules.capped or rules.pretest_items or rules.units.tangled
    rules.unconstrained = greedy and areas.count == 1 and not bound
    return rules


def _easing(blueprint: Blueprint) -> float:
    """How far below the ability to aim, for the bank's median item to be as easy as is asked."""
    pool, wanted = blueprint.pool, blueprint.design.success_probability
    if wanted == 0.5:
        return 0.0
    slope, guessing = (np.median(own[blueprint.scored]) for own in (pool.slope, pool.guessing))
    if wanted < guessing + 0.05:
        message = f"Guessing alone succeeds {guessing:.0%} of the time on this bank."
        remedy = "Ask for clearly more."
        raise InputError(Problem(message, remedy, "success_probability", code="infeasible_design"))
    peak = math.log((1 + math.sqrt(1 + 8 * guessing)) / 2)  # Where such an item informs most.
    return float((math.log((wanted - guessing) / (1 - wanted)) - peak) / slope)


def _pretest_span(blueprint: Blueprint, horizon: int) -> int:
    """Pretest items fall among this many scored ones, which ends before a last testlet begins."""
    design, lead = blueprint.design, blueprint.units.lead
    if design.cuts:
        horizon = min(max(horizon, _SCORED_PER_PRETEST * design.pretest_items), design.max_items)
    return max(horizon - int(np.bincount(lead[blueprint.scored]).max()) + 1, 1)


def _earliest_end(design: Design, most_information: float) -> int:
    """The fewest items after which a test could well stop."""
    if design.see is None or design.cuts:
        return design.min_items
    needed = design.see**-2 - design.prior_information
    return min(max(math.floor(needed / most_information), design.min_items), design.max_items)
