"""The pages' scripts and styles.

Examinees' are served from memory, so that they need no file descriptor when connections have taken
them all.
"""

import mimetypes
from pathlib import Path

from flask import Flask, Response, abort

FOLDER = Path(__file__).with_name("static")
# Python reads these from the machine, and Windows' registry may call a script "text/plain".
MEDIA_TYPES = {
    ".css": "text/css",
    ".js": "text/javascript",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}


def serve_assets(app: Flask) -> None:
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    files = {
        path.relative_to(FOLDER).as_posix(): (path.read_bytes(), MEDIA_TYPES[path.suffix])
        for path in FOLDER.rglob("*")
        if path.suffix in MEDIA_TYPES
    }

    @app.get("/static/<path:filename>")
    def static(filename: str) -> Response:
        data, media_type = files.get(filename) or abort(404)
        return Response(data, mimetype=media_type)
