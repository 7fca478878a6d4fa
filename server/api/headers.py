"""Headers that every reply carries, for the sake of browsers."""

from collections.abc import Collection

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


def browser_headers(cors_origins: Collection[str], origin: str | None) -> list[tuple[str, str]]:
    if not cors_origins:
        return _ALWAYS
    headers = [*_ALWAYS, ("Vary", "Origin")]
    if (allowed := "*" if "*" in cors_origins else origin or "") in cors_origins:
        headers += [("Access-Control-Allow-Origin", allowed), *_CROSS_ORIGIN]
    return headers
