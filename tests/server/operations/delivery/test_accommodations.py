"""Extra time, retakes and new links for one person."""

import pytest

from tests.server.operations.delivery.sitting import at, picked
from tests.server.operations.delivery.test_invitations import invite
from tests.server.operations.delivery.test_outages import run_until
from tests.server.support import every, refusal


def give(api, session, percent):
    return api("POST", f"sessions/{session['id']}/extra-time", {"extra_time_percent": percent})


def attributes(api, examinee):
    exported = api("POST", "examinees/export", {"examinee": examinee}).json
    return [session["attributes"] for session in exported["sessions"]]


def test_a_retake_that_cannot_start_is_not_invited_until_it_can(sitting, api):
    sitting.publish(length=15)
    sitting.post(sitting.take("ada", "B" * 10, extra_time_percent=25), "void")
    ada, bob = invite(api, "examinee\nada\nbob")
    assert (*picked(ada, "status", "url"), bob["status"]) == ("too_few_unseen", None, "invited")
    assert ada["reason"] == "They have seen 11 of the items. A test needs 15, and 10 are left."
    assert len(every(api, "sessions?examinee=ada")) == 1
    sitting.publish(length=15, repeat_items=True)
    (ada,) = invite(api, "examinee\nada")
    sitting.publish(length=15)
    assert invite(api, "examinee\nada", "?renew=true")[0]["status"] == "too_few_unseen"
    sitting.publish(length=10)
    started = sitting.post(ada, "start", ada["token"]).json
    assert picked(started, "state", "extra_time_percent") == ("active", 25)


def test_extra_time_and_a_rosters_columns_follow_the_person(sitting, api):
    (first,) = invite(api, "examinee,extra_time,Class,Email\nada,25%,7A,ada@example.org")
    sitting.post(first, "void")
    second = api.start("ada")
    give(api, second, 50)
    sitting.post(second, "void")
    sitting.post(invite(api, "examinee,Form\nada,8A")[0], "void")
    sitting.post(api.start("ada", extra_time_percent=0), "void")
    sessions = every(api, "sessions?examinee=ada")
    assert [one["extra_time_percent"] for one in sessions] == [25, 50, 50, 0]
    email = {"Email": "ada@example.org"}
    assert attributes(api, "ada") == [email | {"Class": "7A"}] * 2 + [email | {"Form": "8A"}] * 2
    api("POST", "examinees/erase", {"examinee": "ada"})
    assert "example.org" not in "".join(api.stored())


def test_extra_time_moves_a_running_sessions_deadlines_around_an_outage(sitting, api):
    sitting.publish(length=5, item_time_limit=20, time_limit=60)
    session = api.start()
    run_until(sitting, 5)
    sitting.seconds = 105
    assert picked(give(api, session, 50).json, "deadline", "ends_at") == (at(130), at(190))
    run_until(sitting, 129)
    answered = api.answer(session, 1, response="B").json
    assert picked(answered, "timed_out", "deadline") == (0, at(159))
    sitting.seconds = 139
    assert picked(give(api, session, 25).json, "deadline", "ends_at") == (at(164), at(185))
    run_until(sitting, 170)
    paused = give(api, session, 100).json
    assert picked(paused, "timed_out", "deadline", "item") == (1, at(230), None)
    run_until(sitting, 231)
    assert picked(sitting.read(session), "stop_reason", "finished_at") == ("time", at(230))
    assert sitting.differences(session) == []
    assert refusal(give(api, session, 200)) == (409, "session_closed")
    trail = every(api, "audit?action=session.extra_time")
    assert [event["details"]["percent"] for event in trail] == [100, 25, 50]


@pytest.mark.parametrize("storage", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "design",
    [
        {"time_limit": 60},
        {"time_limit": 60, "closes_at": at(40)},
        {"item_time_limit": 20},
        {"item_time_limit": 20, "closes_at": at(25)},
        {},
    ],
)
def test_a_change_gives_the_clocks_of_someone_who_had_that_time_all_along(sitting, api, design):
    sitting.publish(length=5, **design)
    sessions = api.start("ada", extra_time_percent=50), api.start("bob", extra_time_percent=10)
    sitting.seconds = 15
    give(api, sessions[1], 50)
    for sitting.seconds in (24, 29, 31, 69, 71, 91, 200_000):
        clocks = ("state", "deadline", "ends_at", "timed_out", "finished_at")
        ada, bob = (picked(sitting.read(session), *clocks) for session in sessions)
        assert ada == bob


def test_extra_time_is_never_cut_to_a_moment_that_has_passed(sitting, api):
    sitting.publish(length=5, time_limit=60)
    session = api.start(extra_time_percent=250)
    sitting.seconds = 80
    assert refusal(give(api, session, 25)) == (422, "invalid_input")
    assert sitting.read(session)["ends_at"] == at(210)
    (told,) = invite(api, "examinee,extra_time\nada,50%")
    assert told["reason"] == "Their extra time stays at 250%."


def test_one_person_gets_a_new_link_to_the_session_that_they_have_started(sitting, api):
    def replace(examinee):
        return api("POST", "tests/quiz/links", {"examinee": examinee})

    sitting.publish(length=5, time_limit=60, closes_at=at(10))
    lost = sitting.take("Ada", "BA", extra_time_percent=100)
    sitting.seconds = 30
    found = replace("Ada").json
    assert found["url"].endswith(f"/take/{lost['id']}#{found['token']}")
    assert sitting.read(lost, lost["token"])["code"] == "unauthorized"
    assert picked(sitting.read(lost, found["token"]), "position", "ends_at") == (3, at(70))
    assert 'Did you mean "Ada"?' in replace("ada").json["message"]
    assert every(api, "audit?action=session.link")[0]["subject"] == lost["id"]
    sitting.seconds = 71
    assert refusal(replace("Ada")) == (409, "session_closed")


def test_the_same_roster_again_undoes_no_extra_time_that_was_given_since(sitting, api):
    def sent(percent):
        (one,) = invite(api, f"examinee,extra_time\nada,{percent}%")
        return sitting.read({"id": one["session"]})["extra_time_percent"], one["reason"]

    assert sent(25) == (25, None)
    (session,) = every(api, "sessions")
    give(api, session, 50)
    kept = (50, "Their extra time stays at 50%, which was set after the last roster.")
    assert sent(25) == kept
    sitting.post(session, "void")
    assert sent(25) == kept
    assert sent(10) == (10, "Their extra time changes from 50% to 10%.")


def test_extra_time_in_a_column_that_is_not_read_is_pointed_out(api):
    roster = "Name,Notes,ET,Attendance\nAda,25% extra time,,95%\nBob,,25%,90%\nCy,late,,80%"
    ada, bob, cy = (one["reason"] for one in invite(api, roster))
    assert ada == 'They have no extra time: "25% extra time" under "Notes" gives none.'
    assert ('"ET"' in bob, cy) == (True, None)
