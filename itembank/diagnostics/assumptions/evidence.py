"""How much evidence a finding needs."""

from scipy.special import ndtri

# The chance that one family of tests finds anything in data that fit the model.
FALSE_ALARM = 0.005


def critical_z(tests: int) -> float:
    """The one-sided normal deviate that any of so many tests must pass, by Bonferroni's rule."""
    return float(-ndtri(FALSE_ALARM / max(tests, 1)))
