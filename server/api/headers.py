"""Headers that every reply carries, for the sake of browsers."""

from collections.abc import Collection

from flask import Response, request

_ALWAYS = [
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]
_CROSS_ORIGIN = [
    ("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE"),
    ("Access-Control-Allow-Headers", "Authorization, Content-Type, If-Match"),
    ("Access-Control-Expose-Headers", "Content-Disposition, ETag, Retry-After, X-Request-Id"),
    ("Access-Control-Max-Age", "7200"),
]


def add_headers(cors_origins: Collection[str], response: Response) -> Response:
    response.headers.update(_ALWAYS)
    if cors_origins:
        response.vary.add("Origin")
        if (origin := "*" if "*" in cors_origins else request.origin) in cors_origins:
            response.access_control_allow_origin = origin
            response.headers.extend(_CROSS_ORIGIN)
    return response
