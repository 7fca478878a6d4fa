"""What can be checked of config/deploy and its manual without a Docker engine."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from raschcat.cli import main
from server import limits
from server.client.api import Client
from server.running import rates
from server.running.folder import DataFolder
from server.settings import Settings
from tests.server.running.support import eventually
from tests.server.services import Caddy, free_port, required

ROOT = Path(__file__).parents[3]
DEPLOY = ROOT / "config" / "deploy"
COMPOSE = (DEPLOY / "compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
VARIABLE = r"\$\{(\w+)([^}]*)\}"


def parsed(command):
    name, *arguments = command
    parent = main.make_context("raschcat", [name])
    return main.get_command(parent, name).make_context(name, arguments, parent).params


@pytest.mark.parametrize("name", ["server1", "server2", "worker"])
def test_each_service_has_a_real_command_and_valid_settings(name, tmp_path):
    service = SERVICES[name]
    assert parsed(service["command"]).get("no_jobs", name == "worker")
    filled = {key: re.sub(VARIABLE, "x", value) for key, value in service["environment"].items()}
    settings = Settings.from_environment(DataFolder.at(tmp_path), filled)
    assert settings.database_url.host in SERVICES
    proxy = SERVICES["proxy"]["networks"]["default"]["ipv4_address"]
    assert [str(network) for network in settings.trusted_proxies] == [f"{proxy}/32"]
    assert (DEPLOY / service["build"]["context"] / service["build"]["dockerfile"]).is_file()


def test_no_secret_has_a_fallback_and_only_the_proxy_is_open():
    assert {rule[:2] for _, rule in re.findall(VARIABLE, COMPOSE)} == {":?"}
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["proxy"]
    assert re.findall(r"(\w+):8000", (DEPLOY / "Caddyfile").read_text()) == ["server1", "server2"]


def test_caddy_passes_on_an_outage_and_no_forged_address_and_stands_in_for_a_dead_server():
    seen = []

    class WithoutItsDatabase(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers))
            self.send_response(200 if self.path == "/healthz" else 503)
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(b'{"code": "its own"}')

    with HTTPServer(("127.0.0.1", 0), WithoutItsDatabase) as upstream:
        threading.Thread(target=upstream.serve_forever, args=[0.01], daemon=True).start()
        upstreams = f"127.0.0.1:{upstream.server_port} 127.0.0.1:{free_port()}"
        caddyfile = (DEPLOY / "Caddyfile").read_text()
        caddyfile = caddyfile.replace("server1:8000 server2:8000", upstreams)
        with required(Caddy(re.sub(r"\b[25]s\b", "300ms", caddyfile))) as caddy:
            eventually(lambda: len(seen) >= 2)  # A health check has had its effect.
            forged = dict.fromkeys(["X_Forwarded_For", "X-Forwarded_For", "X-Forwarded-For"], "6")
            outage = Client(caddy.url).request("GET", "/api/v1/tests", headers=forged)
            upstream.shutdown()
            upstream.server_close()
            dead = Client(caddy.url).request("GET", "/api/v1/tests")
    assert [
        (one.status, one.json()["code"], one.headers["Retry-After"]) for one in (outage, dead)
    ] == [
        (503, "its own", "7"),
        (503, "unavailable", "1"),
    ]
    headers = dict(seen)["/api/v1/tests"]
    assert [
        each for each in headers.items() if "forwarded-for" in each[0].lower().replace("_", "-")
    ] == [("X-Forwarded-For", "127.0.0.1")]


def test_the_image_has_a_real_command_and_every_package():
    (command,) = re.findall(r"^CMD (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    assert parsed(json.loads(command))["port"] == 8000
    kept = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert all((ROOT / name).exists() for name in kept)
    assert {"cat", "itembank", "simulations", "server", "raschcat"} <= set(kept)


def test_the_manual_gives_every_variable_and_the_real_limits():
    deployment, jobs = (
        (ROOT / "docs" / f"{n}.md").read_text("utf-8")
        for n in ("deployment", "reference/administration")
    )
    for name in re.findall(r"RASCHCAT_\w+", (ROOT / "server" / "settings.py").read_text()):
        assert f"| `{name}` |" in deployment
    for limit in (rates.WRONG_SECRETS, rates.PRACTICE_STARTS):
        assert f"| {limit.amount:,} " in deployment
    for most in (limits.MOST_SIMULATED, limits.MOST_QUEUED_JOBS, limits.LONGEST_JOB_SECONDS):
        assert f"| {most:,} " in jobs
