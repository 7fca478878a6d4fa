import ntpath

import numpy as np
import pytest

import raschcat as rc
from simulations.world.populations import population_from


@pytest.fixture
def sorted_file(tmp_path):
    path = tmp_path / "sorted.csv"
    np.savetxt(path, np.linspace(-2.99, 2.99, 600), header="ability", comments="")
    return {"file": str(path)}


@pytest.mark.parametrize("examinees", [60, 600, 900])
def test_a_sorted_population_file_is_sampled_evenly(sorted_file, examinees):
    result = rc.study({"examinees": examinees, "population": sorted_file, "design": {"length": 2}})
    assert list(result.bands.examinees) == [examinees // 6] * 6


def test_a_sample_is_the_same_in_any_blocks(sorted_file):
    population = population_from(sorted_file).sampled(700)
    blocks = [population.abilities(1, first, 70) for first in range(0, 700, 70)]
    assert list(np.concatenate(blocks)) == list(population.abilities(1, 0, 700))
    assert list(population.abilities(1, 0, 600)) == list(population.listed)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# To do\n", "has no keys"),
        ("[design]\nsee = 0,3", "not valid TOML.*line 2"),
        ("baseline = 3\n[design]\nlength = [5, 6]", "baseline: There is no such condition"),
        ("[design]\nlength = []", "length: The list is empty"),
        ('design = "short"', "design: This is not a table"),
        ('[[design]]\nname = "a"\n[[design]]\nname = "a"', "name is used twice"),
        ("[behavior]\nguessing = 0.2", 'Did you mean "behaviour"'),
        ('rows = ["persons"]', "rows: .* is not allowed"),
        ('[population]\nshape = "uniform"\nsd = 2', "sd: It has no part"),
    ],
)
def test_a_mistake_is_named_before_anything_is_run_or_written(tmp_path, text, words):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(rc.InputError, match=words):
        rc.study(tmp_path / "s.toml", out=tmp_path / "out", progress=pytest.fail)
    assert not (tmp_path / "out").exists()


def test_results_on_another_windows_drive_keep_a_record_that_repeats(
    sorted_file, tmp_path, monkeypatch
):
    study = 'examinees = 60\n[population]\nfile = "sorted.csv"\n[design]\nlength = 2'
    (tmp_path / "s.toml").write_text(study)
    with monkeypatch.context() as patch:
        patch.setattr("os.path.relpath", lambda *_: ntpath.relpath("C:/study", "E:/results"))
        first = rc.study(tmp_path / "s.toml", out=tmp_path / "out")
    assert rc.study(tmp_path / "out" / "record.json").bands.equals(first.bands)


def test_generate_samples_a_sorted_file_evenly_too(sorted_file, tmp_path):
    true = tmp_path / "true.csv"
    rc.generate({"items": 3}, tmp_path / "a.csv", 60, population=sorted_file, true_abilities=true)
    assert abs(population_from({"file": str(true)}).listed.mean()) < 0.01
