import base64

import numpy as np
import pytest
from click.testing import CliRunner

from cat.errors import InputError
from itembank.formats.banks.bank_file import bank_records, read_bank
from itembank.formats.qti import tree
from raschcat.cli.convert import convert
from tests.pictures import picture, unzipped, zipped
from tests.qti import MAP, choices, imported, item, mapping, package, usage

REFERS = '<qti-assessment-stimulus-ref identifier="s" href="../text/s.xml"/>'
STIMULUS = """<qti-assessment-stimulus><qti-stimulus-body><p>A tale.</p>
<img src="a%20map.png" alt="A [map]"/><qti-rubric-block view="scorer">SECRET</qti-rubric-block>
</qti-stimulus-body></qti-assessment-stimulus>"""


def whole(top=""):
    blue = base64.b64encode(picture("blue")).decode()
    embedded = f'<img alt="Blue" src="data:image/png;base64,{blue}"/>'
    fixed = choices(more='shuffle="true"').replace('"d"', '"d" fixed="true"')
    items = {
        "one": item(name="one", head=REFERS),
        "two": item(embedded, fixed, name="two", head=REFERS),
        "lost": item('<img src="none.png" alt="x"/>', name="lost"),
        "broken": "<assessmentItem>",
    }
    others = {"text/s.xml": STIMULUS, "text/A map.png": picture()}
    return package(items, others | {"usage.xml": usage(one={"B": -0.4})}, top)


@pytest.mark.parametrize("top", ["", "export/"])
def test_a_package_brings_its_passages_pictures_and_measures(top):
    bank, notes = imported(whole(top))
    assert bank.ids == ("one", "two")
    assert all(text.startswith("A tale.") for text in bank.column("prompt"))
    assert "SECRET" not in str(bank.columns)
    assert bank.column("testlet") == (f"{top}text/s",) * 2
    assert bank.column("pinned") == ("all", "D")
    assert {image.data for image in bank.images.values()} == {picture(), picture("blue")}
    assert (bank.difficulty[0], bank.se[0], bank.measured[1]) == (-0.4, 0.1, False)
    assert 'none.png" is missing' in notes
    assert "broken.xml: It is not well-formed" in notes


def test_a_folder_converts_to_the_bank_that_its_zip_gives(tmp_path):
    for name, data in unzipped(whole()).items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    result = CliRunner().invoke(convert, [str(tmp_path / "in"), "--out", str(tmp_path / "b.zip")])
    assert result.exit_code == 0, result.output
    expected = bank_records(imported(whole())[0])
    assert bank_records(read_bank(tmp_path / "b.zip")) == expected
    assert bank_records(read_bank(tmp_path / "in/imsmanifest.xml")) == expected
    (tmp_path / "in/imsmanifest.xml").unlink()
    assert bank_records(read_bank(tmp_path / "in")) == expected


def test_items_with_one_identifier_take_their_files_names_and_no_measure():
    bank, _ = imported(package({"a": item(), "b": item()}, {"usage.xml": usage(q={"B": 1})}))
    assert bank.ids == ("a", "b")
    assert not bank.measured.any()


def measured(statistics):
    return package({name: item(name=name) for name in "pq"}, {"usage.xml": statistics})


@pytest.mark.parametrize(
    ("p", "q", "said"),
    [
        ({"B": 384}, {"B": 2}, "cannot be logits"),
        ({"B": 7}, {"B": 9}, "cannot be logits"),
        ({"B": 1, "A": 1.4}, {"B": 0, "A": 1}, "scaling="),
        ({"B": 1, "b": 2}, {"B": "high"}, "more than one value"),
    ],
)
def test_doubtful_usage_data_give_no_measures(p, q, said):
    bank, notes = imported(measured(usage(p=p, q=q)))
    assert not bank.measured.any()
    assert said in notes


def test_a_user_can_name_the_scale_and_the_constant(tmp_path):
    (path := tmp_path / "p.zip").write_bytes(
        measured(usage(p={"B": 384, "A": 0.01, "C": 0.2}, q={"B": 550, "A": 0.005}))
    )
    bank = read_bank(path, scale_unit=100, scale_origin=500, scaling=1.7)
    found = [bank.difficulty, bank.discrimination, bank.guessing]
    np.testing.assert_allclose(found, [[-1.16, 0.5], [1.7, 0.85], [0.2, 0]])


@pytest.mark.parametrize(("steps", "expected"), [((0.2, 1.4), [0.2, 1.4]), ((-0.6, 0.6), [])])
def test_steps_are_taken_only_as_locations(steps, expected):
    statistic = (
        '<categorizedStatistic name="D-Parm"><targetObject identifier="q"/>'
        f"{mapping(dict(zip(('d1', 'd2'), steps, strict=True)))}</categorizedStatistic></usageData>"
    )
    statistics = usage(q={"B": 0.8}).replace("</usageData>", statistic)
    partial = item(mapped=mapping({"a": 1, "b": 2}), scored=MAP)
    bank, _ = imported(package({"q": partial}, {"usage.xml": statistics}))
    assert bank.steps[0, : bank.max_score[0]].tolist() == expected


@pytest.mark.parametrize(
    "data",
    [
        "<questestinterop/>",
        '<!DOCTYPE questestinterop SYSTEM "old.dtd"><questestinterop/>',
        zipped({"imsmanifest.xml": '<manifest><resource type="imsqti_xmlv1p2"/></manifest>'}),
    ],
    ids=["item", "doctype", "package"],
)
def test_old_qti_is_named(data):
    with pytest.raises(InputError, match=r"QTI 1\.2"):
        imported(data)


def test_nothing_outside_the_package_is_read(tmp_path):
    (inside := tmp_path / "in").mkdir()
    (secret := tmp_path / "secret.xml").write_text("<p>SECRET</p>")
    (tmp_path / "secret.png").write_bytes(picture())
    (inside / "link.html").symlink_to(secret)
    entity = f'?><!DOCTYPE assessmentItem [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'
    texts = [
        item("<p>&e;</p>").replace("?>", entity, 1),
        item('<img src="%2E%2E/secret.png" alt="x"/>'),
        *(item(f'<xi:include href="{to}"/>') for to in ("../secret.xml", secret, "link.html")),
    ]
    for number, text in enumerate(texts):
        (inside / f"{number}.xml").write_text(text)
    with pytest.raises(InputError) as refused:
        read_bank(inside)
    assert len(refused.value.problems) == len(texts)


def test_an_upload_reads_no_file_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "near.html").write_text("<p>Near</p>")
    (tmp_path / "q.xml").write_text(text := item('<object type="text/html" data="near.html"/>'))
    assert read_bank("q.xml").column("prompt") == ("Near",)
    with pytest.raises(InputError, match="missing"):
        imported(text)


SQUARED = '<setOutcomeValue identifier="SCORE"><product>{0}{0}</product></setOutcomeValue>'.format(
    '<sum><variable identifier="SCORE"/><baseValue baseType="float">9</baseValue></sum>'
)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            item().replace("?>", '?><!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;">]>', 1),
            "DOCTYPE",
        ),
        (item("<div>" * 5_000 + "</div>" * 5_000), "nested"),
        (item("<ul><li>" * 12 + "deep" + "</li></ul>" * 12), "nested"),
        (item('<table><tr><td colspan="999999999">a</td></tr></table>'), "cells"),
        (item("<p>" + "long " * 30_000 + "</p>"), "characters"),
        (item(scored=f"<responseProcessing>{SQUARED * 60}</responseProcessing>"), "too large"),
        (item(mapped=mapping({"a": "1e999999999"}), scored=MAP), "number"),
    ],
    ids=lambda given: given[:10],
)
def test_what_would_exhaust_memory_is_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        imported(text)


def test_a_passage_cannot_be_repeated_without_end():
    repeated = item("<ul>" + '<li><include href="long.html"/></li>' * 10_000 + "</ul>")
    with pytest.raises(InputError, match="characters"):
        imported(package({"q": repeated}, {"items/long.html": f"<p>{'a' * 100_000}</p>"}))


def test_a_large_file_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(tree, "MOST_PARTS", 100)
    bank, notes = imported(package({"a": item(), "b": item("<br/>" * 100)}))
    assert len(bank) == 1
    assert "more than 100 tags" in notes
