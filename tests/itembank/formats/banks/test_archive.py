"""Banks with pictures, as zips and as folders."""

import numpy as np
import pytest

import raschcat as rc
from cat.errors import InputError
from itembank.formats.banks import archive
from itembank.formats.banks.bank_file import parse_bank
from tests.pictures import picture, svg, unzipped, zipped

RED = picture()


def table(prompt="![A map](img/map é.png)"):
    return f"id,difficulty,prompt,option_a,option_b,key\nq1,0,{prompt},x,y,A\nq2,1,Hm?,x,y,B\n"


def refusal(files):
    with pytest.raises(InputError) as caught:
        parse_bank(files if isinstance(files, bytes) else zipped(files), "b.zip")
    return str(caught.value)


@pytest.mark.parametrize(
    "files",
    [
        {"items.csv": table(), "img/map é.png": RED, "read me.txt": "Hello"},
        {"My bank/": "", "My bank/b.csv": table(), "My bank/img/map é.png": RED},
        {"b/b.csv": table(), "b/img/map e\u0301.png": RED, "__MACOSX/._b.csv": "x"},
        {"b\\b.CSV": table(), "b\\IMG\\Map É.PNG": RED, "b\\~$b.xlsx": "x"},
        {"Bank.csv": table(), "answers.csv": "x", "img/map é.png": RED, "unused.png": "x"},
    ],
)
def test_a_zip_is_read_as_people_make_it(files):
    images = parse_bank(zipped(files), "b.zip").images
    assert {name: one.data for name, one in images.items()} == {"img/map é.png": RED}


def test_a_name_in_undeclared_utf8_is_found():
    data = zipped({"b.csv": table(), "img/map ??.png": RED}).replace(b"??.", "é.".encode())
    assert parse_bank(data, "b.zip").images["img/map é.png"].data == RED


@pytest.mark.parametrize(
    ("data", "media_type"),
    [
        *((picture(kind=kind), f"image/{kind}") for kind in ("png", "jpeg", "gif", "webp")),
        (svg('<style>a{fill:url("#g")}</style><use href="#a"/>'), "image/svg+xml"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_decides_a_pictures_type(data, media_type):
    bank = parse_bank(zipped({"b.csv": table("![A](a.png)"), "a.png": data}), "")
    assert bank.images["a.png"].media_type == media_type


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("![A](other.png)", "is missing"),
        ("![ ](a.png)", "no alternative text"),
        ("![A](https://example.org/a.png)", "outside"),
        ("![A](img/../../a.png)", "outside"),
        (r"![A](C:\a.png)", "outside"),
        ("![A](/a.png)", "outside"),
        (r"$\oops$", "cannot be shown"),
    ],
)
def test_a_fault_is_named_with_its_item_and_column(prompt, reason):
    message = refusal({"b.csv": table(prompt), "a.png": RED})
    assert message.startswith('b.zip (b.csv): line 2, item "q1", prompt: ')
    assert reason in message


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (RED[:-20], "damaged"),
        (picture(kind="JPEG", size=(64, 64))[:-30], "damaged"),
        (picture(kind="BMP"), "not a PNG"),
        (bytes(10 * 2**20 + 1), "10,485,760 bytes"),
        (picture(kind="GIF")[:6] + b"\x70\x17" * 2 + picture(kind="GIF")[10:], "pixels"),
        (svg("<script>x()</script>"), "script"),
        (svg('<g onload="x()"/>'), "onload"),
        (svg("<foreignObject/>"), "foreignObject"),
        (svg('<set attributeName="href" to="javascript:x()"/>'), "set"),
        (svg('<script xmlns="http://www.w3.org/1999/xhtml"/>'), "script"),
        (svg('<image href="https://example.org/a.png"/>'), "outside address"),
        (svg("<style>@import 'a.css';</style>"), "outside address"),
        (svg(before='<?xml-stylesheet href="#a"?>'), "instruction"),
        (svg(before='<!DOCTYPE svg [<!ENTITY a "b">]>'), "entity"),
        (b"<html/>", "not a picture"),
        (svg("<g>"), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unfit_picture_is_refused(data, reason):
    assert reason in refusal({"b.csv": table("![A](a.png)"), "a.png": data})


def test_an_unfit_zip_is_refused(monkeypatch):
    assert "no bank file" in refusal({"a.png": RED})
    assert "could be the bank file" in refusal({"a.csv": table(), "b.csv": table()})
    assert "leaves the zip" in refusal({"b.csv": table(), "../a.png": RED})
    assert "letter cases" in refusal({"b.csv": table("![A](ab)"), "Ab": RED, "aB": RED})
    assert "damaged" in refusal(zipped({"b.csv": table()})[:-30])
    monkeypatch.setattr(archive, "MOST_UNPACKED", 1000)
    assert "1,000 bytes unpacked" in refusal({"b.csv": table(), "big": bytes(2000)})
    monkeypatch.setattr(archive, "MOST_FILES", 2)
    assert "2 files" in refusal(dict.fromkeys("abc", ""))


def test_a_workbook_in_a_zip_is_read(tmp_path):
    (tmp_path / "a.png").write_bytes(RED)
    (tmp_path / "b.csv").write_text(table("![A](A.png)"))
    rc.write_bank(rc.read_bank(tmp_path / "b.csv"), tmp_path / "b.xlsx")
    files = {"b.xlsx": (tmp_path / "b.xlsx").read_bytes(), "a.png": RED}
    assert parse_bank(zipped(files), "").images["A.png"].data == RED


def test_pictures_outlast_calibration_and_are_never_dropped(tmp_path):
    bank = parse_bank(zipped({"b.csv": table(), "img/map é.png": RED}), "")
    scores = np.random.default_rng(1).integers(0, 2, (40, 2))
    lines = [f"p{row},{a},{b}" for row, (a, b) in enumerate(scores)]
    (tmp_path / "r.csv").write_text("\n".join(["person,q1,q2", *lines]))
    fitted = rc.calibrate(rc.read_responses(tmp_path / "r.csv"), bank=bank).bank
    rc.write_bank(fitted, tmp_path / "out.zip")
    assert unzipped((tmp_path / "out.zip").read_bytes())["img/map é.png"] == RED
    assert rc.read_bank(tmp_path / "out.zip").images == bank.images
    assert rc.calibrate(rc.read_responses(tmp_path / "r.csv"), anchors=bank).bank.images
    with pytest.raises(InputError, match="would lose the bank's pictures"):
        rc.write_bank(fitted, tmp_path / "out.csv")
    with pytest.raises(InputError, match="is missing"):
        rc.write_bank(fitted.replace(images={}), tmp_path / "bare.zip")
    assert {path.name for path in tmp_path.iterdir()} == {"r.csv", "out.zip"}
