"""The floor for serving: a Flask view under granian that makes one durable insert."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from flask import Flask, request

rows = sa.Table(
    "floor",
    sa.MetaData(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("body", sa.Text),
)


def create_app() -> Flask:
    app, engine, add = Flask("floor"), sa.create_engine(os.environ["FLOOR_URL"]), sa.insert(rows)
    if engine.name == "sqlite":

        @sa.event.listens_for(engine, "connect")
        def durable(connection, _):
            connection.execute("PRAGMA journal_mode=WAL")
            connection.execute("PRAGMA synchronous=FULL")

    rows.create(engine, checkfirst=True)

    @app.put("/<path:_>")
    def insert(_):
        with engine.begin() as connection:
            connection.execute(add, {"body": request.get_data(as_text=True)})
        return {}

    return app


@contextmanager
def running_floor(database_url: str, threads: int) -> Iterator[int]:
    """Serve on a free loopback port, which is yielded."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "granian", "--interface", "wsgi", "--factory", "--no-log"]
    command += ["--port", str(port), "--blocking-threads", str(threads), f"{__name__}:create_app"]
    with subprocess.Popen(command, env=os.environ | {"FLOOR_URL": database_url}) as process:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()
