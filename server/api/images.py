"""Sending a picture."""

from flask import Response

from cat.bank import Image

BINARY = {"schema": {"type": "string", "format": "binary"}}
IMAGE = {200: {"description": "A PNG, JPEG, GIF, WebP or SVG.", "content": {"image/*": BINARY}}}

# An SVG was checked when it was uploaded. Opened as a page, it is also denied all but its styles.
_INERT = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def image_response(image: Image) -> Response:
    """Like every reply, it is marked for no cache to keep."""
    headers = {"Content-Security-Policy": _INERT}
    return Response(image.data, content_type=image.media_type, headers=headers)


def svg_response(drawing: bytes) -> Response:
    """A figure of our own. It styles itself inline, which a page's policy would forbid."""
    headers = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
    return Response(drawing, mimetype="image/svg+xml", headers=headers)
