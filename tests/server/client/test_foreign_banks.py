from tests.server.pages.console.support import Console, upload, words
from tests.server.support import serving_in_process

MIRT = '"","a1","d","g","u"\n"Q1",2,1,0.2,1\n"Q2",1,-0.5,0,1\n'


def test_an_upload_says_how_it_was_read_or_asks(tmp_path):
    with serving_in_process(tmp_path) as api:
        assert "from mirt" in api.upload("fitted", MIRT).json["notes"][0]
        assert api.upload("fitted", MIRT.replace(",", ";")).status_code == 200
        asked = api.upload("open", "a,b,c,d\n2,0,0,1\n")
        assert (asked.status_code, "An upload cannot say so" in asked.text) == (422, True)
        page = Console(api).post("banks", {"file": upload(MIRT, "<i>.csv"), "name": "shown"})
        assert "Saved as version 1" in words(page)
        assert "&lt;i&gt;.csv was read as a table from mirt" in page.text
