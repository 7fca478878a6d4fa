import re

from cat.design import Design
from server.client import upload
from server.client.api import Client
from server.client.upload import publish_file
from server.operations.publishing import images
from tests.pictures import picture, svg, unzipped, zipped
from tests.server.support import refusal, serving_in_process

TABLE = (
    "id,difficulty,prompt,option_a,option_b,key\n"
    "easy,0,![A map](secret.png),![A ring](ring.svg),No,A\n"
    "hard,4,![A plan](later.png),Yes,No,A\n"
)
FILES = {"bank.csv": TABLE, "secret.png": picture(), "later.png": picture("blue")}
FILES["ring.svg"] = svg('<circle r="4"/>')


def publish(api, files=FILES):
    upload = api("PUT", "banks/maps", data=zipped(files), content_type="application/zip")
    test = {"bank": "maps", "bank_version": upload.json["version"], "design": {"length": 2}}
    api("PUT", "tests/maps", test)
    return upload


def sources(session):
    item = session["item"]
    html = item["prompt_html"] + "".join(option["html"] for option in item["options"])
    return re.findall(r'src="([^"]*)"', html)


def test_a_picture_goes_only_to_a_session_that_was_given_its_item(api):
    publish(api)
    ada, bob = api.start("ada", "maps"), api.start("bob", "maps")
    png, ring = sources(ada)
    assert re.fullmatch(f"/api/v1/sessions/{ada['id']}/images/[0-9a-f]{{64}}", png)
    reply = api("GET", png, key=ada["token"])
    assert (reply.data, reply.content_type) == (FILES["secret.png"], "image/png")
    assert reply.headers["Cache-Control"] == "no-store"
    assert "sandbox" in api("GET", ring).headers["Content-Security-Policy"]
    assert [api("GET", png, key=key).status_code for key in ("", bob["token"])] == [401, 403]

    (later,) = sources(api.answer(ada, 1, key=ada["token"], response="A").json)
    assert api("GET", later, key=ada["token"]).data == FILES["later.png"]
    for key in (bob["token"], api.key):
        assert api("GET", later.replace(ada["id"], bob["id"]), key=key).status_code == 404


def test_a_changed_picture_is_a_new_version_and_running_sessions_keep_the_old(api):
    publish(api)
    ada = api.start("ada", "maps")
    assert publish(api).status_code == 200
    green = picture("green")
    assert publish(api, FILES | {"secret.png": green}).json["version"] == 2
    (change,) = api("GET", "banks/maps/diff").json["items"]
    assert (change["id"], list(change["fields"])) == ("easy", ["picture secret.png"])
    old = sources(api("GET", f"sessions/{ada['id']}").json)[0]
    assert api("GET", old).data == FILES["secret.png"]
    assert api("GET", sources(api.start("bob", "maps"))[0]).data == green
    assert sum(row.startswith("images ") for row in api.stored()) == 4


def test_edits_keep_and_check_pictures_and_the_download_is_whole(api):
    publish(api)
    item = "banks/maps/items/hard"
    assert api("PATCH", item, {"difficulty": 4}).status_code == 200
    assert api("PATCH", item, {"difficulty": 3}).status_code == 201
    assert api("PATCH", item, {"option_b": "![A ring](ring.svg)"}).status_code == 201
    for text in ("![A](absent.png)", "![](ring.svg)", r"$\oops$"):
        (problem,) = api("PATCH", item, {"option_a": text}).json["problems"]
        assert problem["place"] == 'item "hard", option_a'
    whole = api("GET", "banks/maps/bank.zip").data
    assert unzipped(whole) | {"bank.csv": TABLE} == FILES
    assert api("PUT", "banks/maps", data=whole).json == {"name": "maps", "version": 3}
    assert refusal(api.upload("bare", TABLE)) == (422, "invalid_input")


def test_instructions_are_checked_when_a_test_is_published(api):
    for text in (r"$\oops$", "![A map](map.png)"):
        reply = api("PUT", "tests/quiz", {"bank": "quiz", "design": {"instructions": text}})
        assert [problem["place"] for problem in reply.json["problems"]] == ["instructions"]


def test_publishing_a_file_sends_the_pictures_beside_it(live_on_sqlite, tmp_path):
    for name, data in (FILES | {"bank.csv": TABLE.encode()}).items():
        (tmp_path / name).write_bytes(data)
    client = Client(live_on_sqlite.url, live_on_sqlite.key)
    publish_file(client, tmp_path / "bank.csv", Design(length=2), "pictured")
    whole = client.request("GET", "/api/v1/banks/pictured/bank.zip").body
    assert unzipped(whole) | {"bank.csv": TABLE} == FILES


def test_links_and_pictures_have_the_public_path_once(tmp_path):
    with serving_in_process(tmp_path, False, RASCHCAT_PUBLIC_URL="https://a.example/x/y/") as api:
        publish(api)
        ada = api.start("ada", "maps")
        assert ada["url"] == f"https://a.example/x/y/take/{ada['id']}#{ada['token']}"
        (later,) = sources(api.answer(ada, 1, response="A").json)
        assert later.startswith("/x/y/api/v1/")
        assert api("GET", later.removeprefix("/x/y")).data == FILES["later.png"]
        for page in (f"/take/{ada['id']}", "/docs"):
            assert set(re.findall(r'"(/[^/"]+)', api("GET", page).text)) == {"/x"}
        assert api("GET", "/openapi.json").json["servers"] == [{"url": "/x/y"}]


def send_ahead(api, *names, bank="maps", **more):
    return api("POST", f"banks/{bank}/images", data=zipped({n: FILES[n] for n in names} | more))


def stored_images(api):
    return sum(row.startswith("images ") for row in api.stored())


def test_pictures_sent_ahead_make_the_same_bank_as_one_zip(api):
    first = send_ahead(api, "ring.svg", **{"secret.png": picture("green"), "Thumbs.db": b"x"})
    assert first.json == {"name": "maps", "images": 2}
    assert '"later.png" is missing' in api.upload("maps", TABLE).json["message"]
    send_ahead(api, "secret.png", **{"LATER.png": FILES["later.png"]})
    assert refusal(api.upload("Maps", TABLE)) == (422, "invalid_input")
    assert api.upload("maps", TABLE).json == {"name": "maps", "version": 1}
    assert unzipped(api("GET", "banks/maps/bank.zip").data) | {"bank.csv": TABLE} == FILES
    assert stored_images(api) == 3
    assert [api.upload("maps", TABLE).status_code, publish(api).status_code] == [200, 200]


def test_a_new_version_says_which_pictures_it_kept(api):
    publish(api)
    green = picture("green")
    reply = api("PUT", "banks/maps", data=zipped({"bank.csv": TABLE, "secret.png": green}))
    assert reply.json["notes"] == [
        'Pictures that were not sent, such as "ring.svg", are those of version 1: 2 in all.'
    ]
    whole = unzipped(api("GET", "banks/maps/bank.zip").data)
    assert whole | {"bank.csv": TABLE} == FILES | {"secret.png": green}


def test_pictures_sent_ahead_are_checked_and_one_bad_one_refuses_the_zip(api):
    reply = send_ahead(api, "secret.png", **{"a.svg": svg("<script/>"), "b.png": b"text"})
    assert [problem["place"] for problem in reply.json["problems"]] == ['"a.svg"', '"b.png"']
    for data in (b"", picture(), zipped({"notes.txt": "x"}), zipped({"../a.png": picture()})):
        assert refusal(api("POST", "banks/maps/images", data=data)) == (422, "invalid_input")
    assert stored_images(api) == 0


def test_pictures_that_no_bank_names_are_cleared_away(api, monkeypatch):
    publish(api)
    send_ahead(api, "secret.png", bank="other", **{"unused.png": picture("green")})
    images.clear_staged_images(api.database)
    assert stored_images(api) == 5
    monkeypatch.setattr(images, "SECONDS_STAGED", 0)
    images.clear_staged_images(api.database)
    assert stored_images(api) == 3
    assert unzipped(api("GET", "banks/maps/bank.zip").data) | {"bank.csv": TABLE} == FILES


def test_publishing_sends_many_pictures_in_parts_from_a_banks_own_zip(
    live_on_sqlite, tmp_path, monkeypatch
):
    client, sent = Client(live_on_sqlite.url, live_on_sqlite.key), []
    client.call("PUT", "/banks/whole", zipped(FILES))
    whole = client.request("GET", "/api/v1/banks/whole/bank.zip").body
    (tmp_path / "whole.zip").write_bytes(whole)
    request = client.request
    monkeypatch.setattr(client, "request", lambda *given: sent.append(given[0]) or request(*given))
    monkeypatch.setattr(upload, "BYTES_PER_PART", 1)
    monkeypatch.setattr(upload, "LARGEST_BANK", len(whole) - 1)
    publish_file(client, tmp_path / "whole.zip", Design(length=2), "in-parts")
    assert sent == ["POST", "POST", "POST", "PUT", "PUT"]
    assert request("GET", "/api/v1/banks/in-parts/bank.zip").body == whole


def test_an_upload_names_pictures_sent_ahead_that_no_question_names(api):
    publish(api)
    send_ahead(api, "ring.svg", **{"maps/secret.png": picture("green")})
    (note,) = api.upload("maps", TABLE).json["notes"]
    assert 'such as "maps/secret.png", are named by no question: 1 in all' in note
