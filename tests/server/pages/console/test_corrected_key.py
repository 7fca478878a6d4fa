"""A key that is corrected in the editor is the one that the next calibration uses."""

import pytest

from tests.miskeyed import KEY, RIGHT_DIFFICULTY, as_first_released, pilot, questions
from tests.server.pages.console.support import Console, form_in, upload
from tests.server.pages.sitting import run_job
from tests.server.support import every

CHOSEN, RIGHT = pilot()
EDIT = "banks/pilot/edit?id=q0"


def calibrate_and_save(api, console, answers):
    before = {job["id"] for job in every(api, "jobs")}
    file = upload(answers.to_csv(index_label="person"), "answers.csv")
    console.post("calibrate", {"file": file, "bank": "pilot"})
    run_job(api.database)
    (job,) = {job["id"] for job in every(api, "jobs")} - before
    assert console.post(f"calibrations/{job}", {"name": "pilot"}).status_code == 200
    return every(api, "banks/pilot/items")[0]


@pytest.mark.parametrize("cells", [questions(), as_first_released()], ids=["new", "0.1.0"])
def test_a_key_corrected_in_the_editor_corrects_the_measure(api, cells):
    console = Console(api)
    console.post("banks", {"name": "pilot", "file": upload(cells.to_csv(index=False))})
    if "codes" not in cells:
        assert float(calibrate_and_save(api, console, CHOSEN)["difficulty"]) > 2
    assert console.post(EDIT, form_in(console.get(EDIT)) | {"key": KEY[0]}).status_code == 200
    for answers in (CHOSEN, RIGHT):
        item = calibrate_and_save(api, console, answers)
        assert float(item["difficulty"]) == pytest.approx(RIGHT_DIFFICULTY, abs=0.005)
        assert (item["key"], item.get("codes", "")) == (KEY[0], "")
