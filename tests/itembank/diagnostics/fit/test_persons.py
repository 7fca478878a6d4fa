"""Person fit against a true model and planted habits."""

import numpy as np
import pytest

import raschcat as rc
from itembank.diagnostics.basis import Basis
from itembank.diagnostics.fit.persons import findings, person_fit, unexpected
from tests.itembank.diagnostics.fit.test_items import answers

RATINGS = (-1.5, -0.5, 0.5, 1.5)


@pytest.mark.parametrize("steps", [(0,), RATINGS])
def test_lz_is_standard_under_the_model(steps):
    result = person_fit(Basis(rc.calibrate(answers(4000, items=40, steps=steps))))
    assert np.nanmean(result.lz) == pytest.approx(0, abs=0.15)
    assert np.nanstd(result.lz) == pytest.approx(1, abs=0.05)
    assert findings(result) == []


def test_lz_is_snijders_statistic():
    scores = answers(300)
    basis = Basis(rc.calibrate(scores))
    logits = basis.measures.ability[:, None] - basis.fit.difficulty
    p = 1 / (1 + np.exp(-logits))
    v = p * (1 - p)
    corrected = logits - np.average(logits, axis=1, weights=v, keepdims=True)
    theirs = ((scores - p) * logits).sum(axis=1) / np.sqrt((corrected**2 * v).sum(axis=1))
    assert person_fit(basis).lz[basis.kept] == pytest.approx(theirs[basis.kept], abs=1e-4)


def test_random_answering_is_found():
    scores = answers(1000, items=80)
    scores[:150] = np.random.default_rng(1).integers(0, 2, (150, 80))
    result = person_fit(Basis(rc.calibrate(scores)))
    assert result.flagged[:150].mean() > 0.7
    assert [found.finding.code for found in findings(result)] == ["person_misfit"]


def test_styles_are_named_and_a_common_one_is_a_finding():
    scores = answers(1000, steps=RATINGS)
    scores[:100] = np.where(scores[:100] > 2, 4, 0)
    scores[100], scores[101], scores[102] = 4, 0, 2
    result = person_fit(Basis(rc.calibrate(scores)))
    assert (result.style[:100] == "ends").mean() > 0.8
    assert result.style[100:103].tolist() == ["agrees", "disagrees", "middle"]
    (found,) = (f.finding for f in findings(result) if f.finding.code == "response_style")
    assert "only the end categories" in found.message


def test_agreeing_is_judged_as_the_items_were_worded(tmp_path):
    codes = answers(500, items=8, steps=RATINGS)
    codes[:, 3:5] = 4 - codes[:, 3:5]
    codes[0] = 4
    path = tmp_path / "ratings.csv"
    np.savetxt(path, codes, "%d", ",", header="a,b,c,d,e,f,g,h", comments="")
    result = person_fit(Basis(rc.calibrate(rc.read_responses(path, reverse=["d", "e"]))))
    assert result.style[0] == "agrees"
    assert result.style_p[0] < 0.01


def test_unexpected_answers_come_worst_first():
    scores = answers(2000)
    scores[0], scores[1] = 1, 1
    scores[0, [0, 5]] = 0
    basis = Basis(rc.calibrate(scores))
    first, second = unexpected(basis, 0)
    assert (first.item, second.item) == (basis.ids[0], basis.ids[5])
    assert first.probability == pytest.approx(1 - first.expected)
    assert unexpected(basis, 1) == []
