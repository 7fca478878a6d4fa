"""Every route that the application has, called with every kind of credential and with none."""

import re

import pytest

from server.operations.access.keys import Role, create_key, revoke_key

ADMIN = {"admin"}
READ = {"admin", "read"}
DELIVERY = {"admin", "delivery"}
SESSION = {"admin", "delivery", "own token"}
ANYONE = None

ALLOWED = {
    "GET /api/v1/banks": ADMIN,
    "GET /api/v1/banks/<name>": ADMIN,
    "PUT /api/v1/banks/<name>": ADMIN,
    "POST /api/v1/banks/<name>/images": ADMIN,
    "GET /api/v1/banks/<name>/versions": ADMIN,
    "GET /api/v1/banks/<name>/bank.csv": ADMIN,
    "GET /api/v1/banks/<name>/bank.zip": ADMIN,
    "GET /api/v1/banks/<name>/diff": ADMIN,
    "GET /api/v1/banks/<name>/items": ADMIN,
    "POST /api/v1/banks/<name>/items": ADMIN,
    "PATCH /api/v1/banks/<name>/items": ADMIN,
    "GET /api/v1/banks/<name>/items/<item_id>": ADMIN,
    "PATCH /api/v1/banks/<name>/items/<item_id>": ADMIN,
    "DELETE /api/v1/banks/<name>/items/<item_id>": ADMIN,
    "GET /api/v1/tests": READ,
    "GET /api/v1/tests/<name>": ADMIN,
    "PUT /api/v1/tests/<name>": ADMIN,
    "GET /api/v1/tests/<name>/versions": ADMIN,
    "GET /api/v1/tests/<name>/live": READ,
    "GET /api/v1/tests/<name>/results.csv": READ,
    "GET /api/v1/tests/<name>/responses.csv": ADMIN,
    "GET /api/v1/tests/<name>/results.xlsx": READ,
    "GET /api/v1/tests/<name>/responses.xlsx": ADMIN,
    "POST /api/v1/tests/<name>/sessions": DELIVERY,
    "POST /api/v1/tests/<name>/practice": ANYONE,
    "POST /api/v1/tests/<name>/invitations": ADMIN,
    "POST /api/v1/tests/<name>/links": ADMIN,
    "GET /api/v1/tests/<name>/namesakes": ADMIN,
    "POST /api/v1/tests/<name>/rescore": ADMIN,
    "GET /api/v1/sessions": READ,
    "GET /api/v1/sessions/<session_id>": SESSION,
    "GET /api/v1/sessions/<session_id>/images/<digest>": SESSION,
    "POST /api/v1/sessions/<session_id>/start": SESSION,
    "PUT /api/v1/sessions/<session_id>/answers/<position>": SESSION,
    "GET /api/v1/sessions/<session_id>/answers": ADMIN,
    "POST /api/v1/sessions/<session_id>/end": ADMIN,
    "POST /api/v1/sessions/<session_id>/void": ADMIN,
    "POST /api/v1/sessions/<session_id>/extra-time": ADMIN,
    "POST /api/v1/examinees/export": ADMIN,
    "POST /api/v1/examinees/erase": ADMIN,
    "GET /api/v1/keys": ADMIN,
    "POST /api/v1/keys": ADMIN,
    "DELETE /api/v1/keys/<key_id>": ADMIN,
    "GET /api/v1/audit": ADMIN,
    "GET /api/v1/jobs": ADMIN,
    "POST /api/v1/jobs/calibrate-file": ADMIN,
    "POST /api/v1/jobs/calibrate-test": ADMIN,
    "POST /api/v1/jobs/simulate": ADMIN,
    "POST /api/v1/jobs/refresh": ADMIN,
    "POST /api/v1/jobs/<job_id>/accept": ADMIN,
    "GET /api/v1/jobs/<job_id>": ADMIN,
    "DELETE /api/v1/jobs/<job_id>": ADMIN,
    "GET /api/v1/jobs/<job_id>/result.json": ADMIN,
    "GET /api/v1/jobs/<job_id>/bank.csv": ADMIN,
    "GET /api/v1/jobs/<job_id>/bank.zip": ADMIN,
    "GET /api/v1/jobs/<job_id>/report.html": ADMIN,
    "GET /metrics": READ,
    "GET /": ANYONE,
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
    "GET /openapi.json": ANYONE,
    "GET /docs/": ANYONE,
    "GET /docs/<path>": ANYONE,
    "GET /take/<session_id>": ANYONE,
    "GET /take/<session_id>/screen": SESSION,
    "POST /take/<session_id>/start": SESSION,
    "PUT /take/<session_id>/drawn/<position>": SESSION,
    "GET /practice/<name>": ANYONE,
    "POST /practice/<name>": ANYONE,
    "GET /take": ANYONE,
    "GET /practice": ANYONE,
    "GET /static/<filename>": ANYONE,
}
# Bodies that would be carried out, so that only the guard stands in their way.
BODIES = {
    "PUT /api/v1/sessions/<session_id>/answers/<position>": {"response": "B"},
    "POST /api/v1/tests/<name>/sessions": {"examinee": "cy"},
    "POST /api/v1/tests/<name>/links": {"examinee": "di"},
    "POST /api/v1/sessions/<session_id>/extra-time": {"extra_time_percent": 25},
    "POST /api/v1/keys": {"role": "admin"},
    "POST /api/v1/examinees/erase": {"examinee": "bob"},
}


def test_the_table_names_every_route(api):
    routes = {
        f"{method} {re.sub(r'<[a-z]+:', '<', rule.rule)}"
        for rule in api.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if not rule.endpoint.startswith("console.")  # The console's test_login.py walks these.
    }
    assert routes == ALLOWED.keys()


def test_the_bare_address_leads_to_the_console(api):
    reply = api("GET", "/", key="")
    assert (reply.status_code, reply.location) == (302, "/console/")


@pytest.mark.parametrize("permitted", [False, True], ids=["refused", "let in"])
def test_every_route_with_every_credential(api, permitted):
    session = api.start()
    known = {role.value: create_key(api.database, role)[1] for role in Role}
    known |= {"own token": session["token"], "another's token": api.start("bob")["token"]}
    revoked_id, revoked = create_key(api.database, Role.ADMIN)
    unknown = {"none": "", "blank": " ", "garbage": "é", "no key": "rck_x", "no token": "rct_x"}
    unknown |= {"revoked": revoked, "replaced token": api.start("di")["token"]}
    # Each has worked once, so a server that remembered that would be caught out.
    for name, key in (("bob", known["another's token"]), ("di", unknown["replaced token"])):
        own = api("GET", f"sessions?examinee={name}").json["items"][0]
        assert api.answer(own, 1, key=key, response="B").status_code == 200
    assert api.answer(own, 2, key=revoked, response="B").status_code == 200
    revoke_key(api.database, revoked_id)
    api.start("di")
    values = {"name": "quiz", "session_id": session["id"], "position": 1, "item_id": "secret-1"}
    values |= {"digest": "0" * 64}
    values |= {"key_id": 1, "job_id": "0" * 32, "path": "swagger-ui.css"}

    values |= {"filename": "shared.css"}

    before = api.stored()
    for route, allowed in ALLOWED.items():
        method, path = route.replace("<", "{").replace(">", "}").format(**values).split()
        for who, key in (known | unknown).items():
            if (allowed is ANYONE or who in allowed) != permitted:
                continue
            for verb in ("GET", "HEAD") if method == "GET" else (method,):
                status = api(verb, path, BODIES.get(route), key=key).status_code
                if permitted:
                    assert status not in (401, 403, 405, 500), (route, who)
                else:
                    assert status == (403 if who in known else 401), (route, who)
    assert (api.stored() != before) == permitted
