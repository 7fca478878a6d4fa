"""Stored answers follow a corrected key, in a downloaded file and in a refresh."""

import io
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

import raschcat as rc
from cat.errors import InputError
from raschcat.cli import main
from server.operations.answering.sessions import Answer, Submission, submit_answers
from server.operations.delivery.admission import start_session
from tests.server.operations.calibrating.test_refresh import PERSONS, bank, edit, propose, sit, work
from tests.server.operations.delivery.sitting import NINE, Sitting
from tests.server.support import serving_in_process

MISKEYED = bank(0).replace("5?,x,y,B", "5?,x,y,A")


@pytest.fixture(scope="module")
def piloted(tmp_path_factory):
    with serving_in_process(path := tmp_path_factory.mktemp("pilot"), publish=False) as api:
        sit(api, MISKEYED, pilot=True, length=8)
    return path


@pytest.fixture
def api(piloted, tmp_path):
    with serving_in_process(shutil.copytree(piloted, tmp_path / "copy"), publish=False) as api:
        yield api


def download(api):
    return pd.read_csv(io.StringIO(api("GET", "tests/quiz/responses.csv").text))


def read_bank(tmp_path, text):
    (path := tmp_path / "bank.csv").write_text(text)
    return rc.read_bank(path)


def q5(fit):
    return fit.bank.difficulty[fit.bank.index["q5"]]


def by_hand(frame):
    """Everyone who chose B is right."""
    scored = frame.assign(score=(frame.response == "B").astype(int))
    return rc.calibrate(scored.drop(columns="response"), collected="fixed")


def test_a_download_is_marked_by_the_corrected_key(api, tmp_path):
    frame, corrected = download(api), read_bank(tmp_path, bank(0))
    right = by_hand(frame)
    fit = rc.calibrate(frame, bank=corrected, collected="fixed")
    assert q5(fit) == pytest.approx(q5(right))
    assert q5(fit) < 0 < q5(rc.calibrate(frame, collected="fixed"))
    assert "marked again by the bank's key and options: q5." in " ".join(fit.notes)
    expected = rc.score(fit.bank, right.scores.responses).score
    assert rc.score(fit.bank, frame).score.tolist() == expected.tolist()

    frame.to_csv(path := tmp_path / "responses.csv", index=False)
    words = ["calibrate", path, "--bank", tmp_path / "bank.csv", "--out", tmp_path / "out.csv"]
    assert "marked again" in CliRunner().invoke(main, list(map(str, words))).output
    assert rc.read_bank(tmp_path / "out.csv").difficulty[5] == pytest.approx(q5(right), abs=1e-3)

    edit(api, "q5", key="B")
    job = api("POST", "jobs/calibrate-file?bank=quiz", data=path.read_bytes()).json["id"]
    work(api)
    result = api("GET", f"jobs/{job}/result.json").json
    (item,) = (item for item in result["items"] if item["id"] == "q5")
    assert item["difficulty"] == pytest.approx(q5(right), abs=1e-3)
    assert "marked again" in " ".join(result["notes"])


@pytest.mark.parametrize("ignore", [(), "score"])
def test_options_that_have_moved_are_followed(api, tmp_path, ignore):
    frame = download(api)
    moved = read_bank(tmp_path, bank(0).replace("x,y,B", "y,x,A"))
    fit = rc.calibrate(rc.read_responses(frame, ignore=ignore), bank=moved, collected="fixed")
    assert fit.bank.difficulty == pytest.approx(
        [by_hand(frame).bank.difficulty[by_hand(frame).bank.index[item]] for item in moved.ids]
    )


@pytest.mark.parametrize("question", ["5?,x,z,B", "Five?,x,y,B", None])
def test_the_user_is_asked_where_the_letters_may_mean_something_else(api, tmp_path, question):
    frame = download(api) if question else download(api)[["person", "item", "score", "response"]]
    changed = read_bank(tmp_path, bank(0).replace("5?,x,y,B", question or "5?,x,y,B"))
    with pytest.raises(InputError, match=r"otherwise than the file's scores.*: q5\."):
        rc.calibrate(frame, bank=changed, collected="fixed")
    letters, scores = (
        q5(rc.calibrate(rc.read_responses(frame, ignore=name), bank=changed, collected="fixed"))
        for name in ("score", "response")
    )
    assert (letters, scores > 0) == (pytest.approx(q5(by_hand(frame))), True)


def test_a_column_of_right_answers_is_not_taken_for_responses(api, tmp_path):
    frame = download(api)[["person", "item", "score"]]
    fit = rc.calibrate(frame.assign(answer="B"), bank=read_bank(tmp_path, bank(0)))
    assert q5(fit) == pytest.approx(q5(rc.calibrate(frame)))


def test_timeouts_stay_missing_and_bare_scores_go_only_where_the_key_changed(api, tmp_path):
    frame = download(api)
    late, bare = (frame.person == person for person in frame.person.unique()[:2])
    kept = frame[~late & ~(bare & (frame.item == "q5"))]
    frame.loc[late, "score"] = None
    frame.loc[bare, "score"] = (frame.response[bare] == "B").astype(int)
    frame.loc[bare, ["response", "wording"]] = None
    fit = rc.calibrate(frame, bank=read_bank(tmp_path, bank(0)), collected="fixed")
    assert len(fit.scores.responses.answers.codes) == len(kept)
    assert q5(fit) == pytest.approx(q5(by_hand(kept)))
    assert "left out of these items (1): q5." in " ".join(fit.notes)


@pytest.mark.parametrize("ignore", [(), "score"])
def test_typed_and_ticked_answers_are_marked_again(tmp_path, ignore):
    text = (
        "id,difficulty,kind,prompt,option_a,option_b,option_c,key,scoring\n"
        "n,0,number,1-3?,,,,{},\nt,0,text,Who?,,,,{},\nm,0,multiple,Which?,x,y,z,{},all_or_nothing"
    )
    with serving_in_process(tmp_path, publish=False) as api:
        api.upload("quiz", text.format("2", "Ann", "A|B"))
        sitting = Sitting(api)
        sitting.publish(length=3)
        for person, ticks in enumerate([["A", "C"], []]):
            record = start_session(sitting.store, "quiz", str(person)).record
            while record.position:
                answer = Answer({"n": "-2", "t": "=Bo", "m": ticks}[record.given[-1]])
                (record,) = submit_answers(
                    sitting.store, [Submission(record, record.position, answer, NINE)]
                )
        (path := tmp_path / "responses.csv").write_text(api("GET", "tests/quiz/responses.csv").text)
    corrected = read_bank(tmp_path, text.format("-2", "=Bo", "A|C"))
    measures = rc.score(corrected, rc.read_responses(path, ignore=ignore))
    assert (measures.score.tolist(), measures.answers.tolist()) == ([3, 2], [3, 3])


def reviewed(api, item="q5"):
    proposal, _ = propose(api)
    return proposal, next(one for one in proposal["items"] if one["id"] == item)


@pytest.mark.parametrize("cells", [{"key": "B"}, {"key": "", "credit": "0|1"}])
def test_a_refresh_counts_the_answers_after_the_key_is_corrected(api, cells):
    assert "Check its key" in reviewed(api)[1]["reason"]
    edit(api, "q5", **cells)
    proposal, item = reviewed(api)
    assert (item["verdict"], item["answers"]) == ("calibrated", PERSONS)
    assert item["new"] == pytest.approx(q5(by_hand(download(api))), abs=0.1)
    assert "Earlier answers are marked again by the present key: q5." in proposal["notes"]
    assert api("POST", "tests/quiz/rescore", {"bank_version": 2}).status_code == 200
    assert reviewed(api)[1] == item


def test_a_refresh_says_that_new_wording_is_why_answers_are_left_out(api):
    edit(api, "q5", key="B", prompt="Five?")
    proposal, item = reviewed(api)
    assert (item["answers"], proposal["left_out"]["changed"]) == (0, PERSONS)
    for said in (item["reason"], " ".join(proposal["notes"])):
        assert "the wording, options or pictures have changed since. Publish the test" in said
