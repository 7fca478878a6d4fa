"""The console's cookies, and the CSRF token that proves a form came from our own page."""

import hmac

from flask import Response, current_app, request

from server.operations.access.keys import new_secret

PREFIX = "/console"
# Before there is a login, the form's token is tied to a random `VISITOR` cookie instead.
LOGIN, VISITOR = "raschcat_login", "raschcat_visitor"
TOKEN_FIELD = "_token"


def set_cookie(response: Response, name: str, value: str, seconds: int | None = None) -> None:
    _, settings = current_app.extensions["raschcat"]
    secure = request.is_secure or settings.public_url.startswith("https:")
    path = request.script_root + PREFIX
    response.set_cookie(
        name, value, seconds, path=path, secure=secure, httponly=True, samesite="Lax"
    )


def visitor() -> str:
    return request.cookies.get(VISITOR) or new_secret("")


def visitor_token(secret: str) -> str:
    return _sign(secret, "form")


def login_token(secret: str, key_digest: str) -> str:
    """Only the holder of a login's cookie can know this token.

    Its second half signs the first with the key's digest. So once the login has ended, the token
    still shows that we gave the form to someone who had that key, and no cookie can fake this.
    """
    first = _sign(secret, "form")
    return first + _sign(key_digest, first)


def was_issued_for(key_digest: str) -> bool:
    """Whether the form's token is that of any login with this key, even one that has ended."""
    token = request.form.get(TOKEN_FIELD, "")
    first, second = token[: len(token) // 2], token[len(token) // 2 :]
    return hmac.compare_digest(second.encode(), _sign(key_digest, first).encode())


def has_token(expected: str, field: str = TOKEN_FIELD) -> bool:
    return hmac.compare_digest(request.form.get(field, "").encode(), expected.encode())


def is_from_another_site() -> bool:
    """The header also stops a neighbouring subdomain, which could plant a cookie of its own."""
    return request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none")


def _sign(secret: str, text: str) -> str:
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()
