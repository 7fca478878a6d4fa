"""Each tool's response function is written here from its manual, and shares no code with ours."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

import raschcat as rc
from itembank.formats.banks.bank_file import parse_bank
from itembank.formats.foreign.layout import TOOLS
from itembank.formats.notes import notes_to
from raschcat.cli import main
from raschcat.cli.convert import CONVENTIONS
from tests.cat.naive import log_chances

MIRT = '"","a1","d","g","u"\n"Q1",2,1,0.2,1\n"Q2",1,-0.5,0,1\n'
CATR = "a,b,c,d,Group\n2,1,0.2,1,Audio\n1,-0.5,0,1,Written\n"
BARE = "2 1 0 1\n1 -0.5 0 1\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "items.txt"

    def read(text, **answers):
        path.write_text(text)
        return rc.read_bank(path, **answers)

    return read


def logistic(logit, floor=0.0):
    right = floor + (1 - floor) * expit(logit)
    return [1 - right, right]


def ladder(rises):
    return softmax(np.cumsum([0, *rises]))


def numbered(stem, values, start=1, end=""):
    return {f"{stem}{k}{end}": value for k, value in enumerate(values, start)}


def linear(theta, slope, intercepts):
    return softmax([k * slope * theta + d for k, d in enumerate([0, *intercepts])])


# From (name, slope, location, floor, some numbers, θ): the row and its chances. Then the answers.
SOURCES = {
    "catR": (
        lambda _, a, b, c, xs, t: (
            {"a": a, "b": b, "c": c, "d": 1},
            logistic(1.702 * a * (t - b), c),
        ),
        {"scaling": 1.702},
    ),
    "catR PCM": (lambda _, a, b, c, xs, t: (numbered("deltaj", xs), ladder(t - xs)), {}),
    "catR GPCM": (
        lambda _, a, b, c, xs, t: (
            {"alphaj": a} | numbered("deltaj", xs),
            ladder(1.7 * a * (t - xs)),
        ),
        {"scaling": 1.7},
    ),
    "catR RSM": (
        lambda _, a, b, c, xs, t: ({"lambdaj": b} | numbered("delta", xs), ladder(t - (b + xs))),
        {},
    ),
    "mirt, mixed": (
        lambda _, a, d, g, xs, t: (
            ({"a1": a, "d": d, "g": g, "u": 1}, logistic(a * t + d, g))
            if len(xs) == 1
            else (
                {"a1": a} | numbered("ak", range(len(xs) + 1), 0) | numbered("d", [0, *xs], 0),
                linear(t, a, xs),
            )
        ),
        {},
    ),
    "mirt IRTpars, mixed": (
        lambda _, a, b, g, xs, t: (
            ({"a": a, "b": b, "g": g, "u": 1}, logistic(a * (t - b), g))
            if len(xs) == 1
            else ({"a": a} | numbered("b", xs), ladder(a * (t - xs)))
        ),
        {"convention": "mirt-gpcm"},
    ),
    "mirt rsm and gpcmIRT": (
        lambda _, a, c, g, xs, t: ({"a1": a, "c": c} | numbered("b", xs), ladder(a * (t - xs) + c)),
        {"convention": "mirt-gpcm"},
    ),
    "TAM $item": (
        lambda name, a, b, c, xs, t: (
            {"item": name, "N": 90, "M": 0.5, "xsi.item": xs[-1] / len(xs)}
            | numbered("AXsi_.Cat", xs)
            | numbered("B.Cat", a * np.arange(1, len(xs) + 1), end=".Dim1"),
            linear(t, a, -xs),
        ),
        {},
    ),
    "TAM $item_irt": (
        lambda name, a, b, c, xs, t: (
            {"item": name, "alpha": a, "beta": b} | numbered("tau.Cat", xs - xs.mean()),
            ladder(a * (t - b - (xs - xs.mean()))),
        ),
        {"convention": "tam-2pl"},
    ),
}


def as_r_writes(rows, writer):
    """`rows` is a dict from each row's name to its cells."""
    separator = {"csv": ",", "csv2": ";", "table": " ", "tabs": "\t"}[writer]
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))

    def cell(value):
        if value is None or isinstance(value, str):
            return "NA" if value is None else f'"{value}"'
        return f"{value:.15g}".replace(".", "," if writer == "csv2" else ".")

    lines = [["", *columns] if "csv" in writer else columns]
    lines += [[name, *map(row.get, columns)] for name, row in rows.items()]
    return "".join(separator.join(map(cell, line)) + "\n" for line in lines)


def assert_chances(bank, theta, expected):
    assert len(bank) == len(expected)
    for row, chances in enumerate(expected):
        slope, floor = bank.discrimination[row], bank.guessing[row]
        steps = bank.steps[row, : bank.max_score[row]]
        ours = (1 - floor) * np.exp(log_chances(slope * theta, slope * steps))
        ours[-1] += floor
        np.testing.assert_allclose(ours, chances, atol=1e-12)


LOGITS = st.floats(-3, 3)
STEPS = st.lists(LOGITS, min_size=1, max_size=4).map(np.array)
ITEMS = st.lists(
    st.tuples(st.floats(0.4, 3), LOGITS, st.floats(0, 0.4), STEPS), min_size=1, max_size=4
)
WRITERS = st.sampled_from(["csv", "csv2", "table", "tabs"])


@pytest.mark.parametrize("source", SOURCES)
@settings(max_examples=15)
@given(items=ITEMS, theta=LOGITS, writer=WRITERS)
def test_chances_are_those_of_the_source(read, source, items, theta, writer):
    make, answers = SOURCES[source]
    made = {f"Q {k}": make(f"Q {k}", *item, theta) for k, item in enumerate(items)}
    bank = read(as_r_writes({name: row for name, (row, _) in made.items()}, writer), **answers)
    assert bank.ids == tuple(made)
    assert_chances(bank, theta, [chances for _, chances in made.values()])


@settings(max_examples=25)
@given(ITEMS, LOGITS, WRITERS, st.sampled_from(["PCM", "PCM2", "RSM"]))
def test_chances_are_those_of_tams_xsi(read, items, theta, writer, model):
    xsi, expected = {}, []
    for k, (_, b, _, own) in enumerate(items):
        xs = items[0][3] if model == "RSM" else own
        if model == "PCM":
            xsi |= numbered(f"Q_{k}_Cat", xs)
            expected.append(ladder(theta - xs))
        else:
            xsi |= {f"Q_{k}": b} | numbered("Cat" if model == "RSM" else f"Q_{k}_step", xs[1:])
            expected.append(linear(theta - b, 1, [*-np.cumsum(xs[1:]), 0]))
    table = as_r_writes({name: {"xsi": x, "se.xsi": 0.1} for name, x in xsi.items()}, writer)
    bank = read(table)
    assert bank.ids == tuple(f"Q_{k}" for k in range(len(items)))
    assert_chances(bank, theta, expected)


@settings(max_examples=25)
@given(ITEMS, LOGITS, st.sampled_from(" ,\t"), st.sampled_from([4, 5]), st.booleans())
def test_chances_are_those_of_catsim(read, items, theta, separator, width, headed):
    matrix = np.array([(a, b, c, 1, 0.3) for a, b, c, _ in items])[:, :width]
    header = separator.join("abcdr"[:width]) if headed else ""
    np.savetxt(text := io.StringIO(), matrix, delimiter=separator, header=header)
    bank = read(text.getvalue())
    assert bank.ids[0] == "0"
    assert_chances(bank, theta, [logistic(a * (theta - b), c) for a, b, c, _ in items])


@pytest.mark.parametrize(
    ("text", "answers", "slope", "difficulty"),
    [
        (CATR, {"scaling": 1.7}, 3.4, 1),
        (CATR, {"convention": "catsim"}, 2, 1),
        ("a,b,g\n2,1,0.2\n", {"scaling": 1.7}, 3.4, 1),
        (BARE, {"convention": "mirt"}, 2, -0.5),
        (BARE, {"convention": "catsim"}, 2, 1),
        ('"1" 2 1 0 1\n"2" 1 0 0 1\n', {"convention": "catr", "scaling": 1}, 2, 1),
        ('"","V1","V2","V3","V4"\n"1",2,1,0,1\n"2",1,0,0,1\n', {"convention": "mirt"}, 2, -0.5),
        (",0,1,2,3\n0,2,1,0,1\n1,1,0,0,1\n", {"convention": "catsim"}, 2, 1),
        (",a,b1,b2\nQ1,2,0,1\n", {"convention": "mirt-gpcm"}, 2, 0.5),
        ("item,alpha,beta,tau.Cat1,tau.Cat2\nQ1,2,1,-1,1\n", {"convention": "tam-2pl"}, 2, 1),
    ],
)
def test_what_a_table_leaves_open_is_asked(read, text, answers, slope, difficulty):
    with pytest.raises(rc.InputError, match=r"read_bank.path, (scaling|convention)="):
        read(text)
    bank = read(text, **answers)
    assert (bank.discrimination[0], bank.difficulty[0]) == (slope, difficulty)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b1,b2\nQ1,1,0,1\n",
        ",a,b1,b2\nQ1,2,1,0\n",
        ",a1,b1,b2,c\nQ1,1,0,2,0.5\n",
        ",items.a1,items.d,items.g,items.u,means,F1\nQ1,1,-0.5,0,1,0,0.7\n",
        "deltaj1\n0,5\n",
        ",a1,a2,d\nQ1,1,0,-0.5\n",
        "Pilot of May\n\na,b,c,d\n1,0.5,0,1\n",
        "# items\n1.2 0.5 0 1 0\n",
    ],
)
def test_what_a_table_shows_is_not_asked(read, text):
    assert read(text).difficulty.tolist() == [0.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,c,d\n1,0,0,1\n1,0,0,0.95", r"line 3: .*upper asymptote \(d = 0.95"),
        (",a1,d,g,u\nQ,1,0,0,0.9", "upper asymptote"),
        ("1.2,0.3,0.1,0.9,0", "upper asymptote"),
        ("alphaj,betaj1,betaj2\n1,0,1", "graded response"),
        ("alphaj,bj,c1,c2\n1,0,1,0", "graded response"),
        (",a1,d1,d2\nQ,1,1,0", "graded response"),
        (",a1,b1,b2,c\nQ,1.3,1,0,0\nR,1,1,0,1", "graded response"),
        ("alpha1,c1,alpha2,c2\n1,0,1,0", "nominal"),
        (",a1,ak0,ak1,ak2,d0,d1,d2\nQ,1,0,0.8,2,0,1,1", "nominal"),
        ("item,AXsi_.Cat1,AXsi_.Cat2,B.Cat1.Dim1,B.Cat2.Dim1\nQ,0,1,1,1.5", "nominal"),
        (",a1,a2,d,g,u\nQ,1,0.5,0,0,1", "several dimensions"),
        ("item,AXsi_.Cat1,B.Cat1.Dim1,B.Cat1.Dim2\nQ,0,0,1", "several dimensions"),
        (",xsi,se.xsi\nQ,0,1\nrater1,0,1", "many-facet"),
        (",xsi,se.xsi\nQ_Cat1,0,1\nQ_Cat2,99,0", "nobody was in"),
        (",a1,d,g,u,logS\nQ,1,0,0,1,0.3", '"logS" is no parameter'),
        (",a1,d,g,u\nQ,0,1,0,1", "slope of 0"),
        (",a1,d,g,u\nQ,1,1,NA,NA", 'no value for "u"'),
        (",a1,d,g,u\nQ,1,hard,0,1", 'line 2, d: "hard" is not a number'),
        (",a1,ak0,ak1,ak2,d0,d1\nQ,1,0,1,2,0,1", 'no value for "d2"'),
        ("deltaj1,deltaj2\nNA,1", 'no value for "deltaj1"'),
        ("a b c d\n1 0 0 1\n1 0 1", "line 3: The row has 3 cells"),
        ("b,slope,guess,top\n1,0,0,1", 'no "id" column'),
        ("id,difficulty,a,b\nQ,1,1,1", 'slip for "discrimination"'),
    ],
)
def test_a_table_that_does_not_fit_is_refused_by_name(read, text, cause):
    with pytest.raises(rc.InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        (MIRT, {"scaling": 1.7}),
        (MIRT, {"convention": "catr"}),
        (MIRT, {"scale_unit": 10}),
        (CATR, {"scaling": 0}),
        ("id,difficulty\nQ,1", {"scaling": 1.7}),
    ],
)
def test_an_answer_that_does_not_apply_is_not_ignored(read, text, answers):
    with pytest.raises(rc.InputError) as caught:
        read(text, **answers)
    assert [problem.place for problem in caught.value.problems] == list(answers)


def test_a_workbook_and_a_zip_hold_tables_too():
    pd.read_csv(io.StringIO(MIRT), index_col=0).to_excel(book := io.BytesIO())
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("items.csv", MIRT)
    for file in (book, zipped):
        with notes_to((notes := []).append):
            assert parse_bank(file.getvalue(), "x").difficulty.tolist() == [-0.5, 0.5]
        assert "from mirt" in notes[0]


def test_convert_asks_and_then_writes_our_file(tmp_path):
    (source := tmp_path / "catr.csv").write_text(CATR)
    command = ["convert", str(source), "--out", str(out := tmp_path / "bank.csv")]
    asked = CliRunner().invoke(main, command)
    assert (asked.exit_code, "--scaling" in asked.stderr, out.exists()) == (2, True, False)
    done = CliRunner().invoke(main, [*command, "--scaling", "1"])
    assert "numbered from 1" in done.stderr
    written = pd.read_csv(out)
    assert written[["difficulty", "content"]].values.tolist() == [[1, "Audio"], [-0.5, "Written"]]
    onto_itself = CliRunner().invoke(main, [*command[:3], str(source), "--scaling", "1"])
    assert (onto_itself.exit_code, source.read_text()) == (2, CATR)


def test_convert_offers_every_convention():
    assert set(CONVENTIONS) >= {name for tool in TOOLS for name in tool.conventions}
