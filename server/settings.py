"""What an operator can set, read once from the environment."""

import ipaddress
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sqlalchemy import URL

from cat.errors import InputError, Problem, refuse, suggest
from server.limits import DEFAULT_CACHE_MIB
from server.running.folder import DataFolder
from server.store import postgres

CREDENTIAL = re.compile(r"[!-~]+")
_ORIGIN = r"https?://[A-Za-z0-9._:\[\]-]+"
LOG_LEVELS = ("debug", "info", "warning", "error")

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class Settings:
    folder: DataFolder
    admin_key: str = field(default="", repr=False)
    public_url: str = ""
    cors_origins: frozenset[str] = frozenset()
    database_url: URL | None = field(default=None, repr=False)
    redis_url: str = field(default="", repr=False)
    trusted_proxies: tuple[Network, ...] = ()
    log_level: str = "info"
    cache_mib: int = DEFAULT_CACHE_MIB

    @property
    def database(self) -> Path | URL:
        return self.database_url or self.folder.database

    @property
    def root(self) -> str:
        """The path of `public_url`, which a proxy takes off each request and links must have."""
        return re.sub(f"^{_ORIGIN}", "", self.public_url)

    @classmethod
    def from_environment(cls, folder: DataFolder, environment: Mapping[str, str]) -> Self:
        origins = environment.get("RASCHCAT_CORS_ORIGINS", "").lower().replace(",", " ").split()
        database = environment.get(postgres.VARIABLE, "").strip()
        settings = cls(
            folder,
            database_url=postgres.parse_url(database) if database else None,
            admin_key=environment.get("RASCHCAT_ADMIN_KEY", "").strip(),
            public_url=environment.get("RASCHCAT_PUBLIC_URL", "").strip().rstrip("/"),
            cors_origins=frozenset(origin.rstrip("/") for origin in origins),
            redis_url=environment.get("RASCHCAT_REDIS_URL", "").strip(),
            trusted_proxies=_networks(environment.get("RASCHCAT_TRUSTED_PROXIES", "")),
            log_level=environment.get("RASCHCAT_LOG_LEVEL", "").strip().lower() or cls.log_level,
            cache_mib=mebibytes(environment, "RASCHCAT_TEST_MEMORY_MIB", cls.cache_mib),
        )
        refuse(settings._problems())
        return settings

    def _problems(self) -> Iterator[Problem]:
        if self.admin_key and not CREDENTIAL.fullmatch(self.admin_key):
            yield Problem(
                "The key could not be sent in a header.",
                "Use ASCII letters, digits and punctuation, with no spaces.",
                "RASCHCAT_ADMIN_KEY",
                code="invalid_value",
            )
        if re.match(r"[\w+-]*(sentinel|cluster)[\w+-]*://", self.redis_url, re.IGNORECASE):
            remedy = "Give the redis:// URL of one server. Examinees go on while it is away."
            message = "Redis Sentinel and Redis Cluster are not supported."
            yield Problem(message, remedy, "RASCHCAT_REDIS_URL", code="invalid_value")
        elif self.redis_url and not _is_redis_url(self.redis_url):
            remedy = "Give one such as redis://:password@host:6379/0, its password percent-encoded."
            message = "This is not a Redis URL."
            yield Problem(message, remedy, "RASCHCAT_REDIS_URL", code="invalid_value")
        if self.log_level not in LOG_LEVELS:
            remedy = suggest(self.log_level, LOG_LEVELS)
            message = f'"{self.log_level}" is not a level.'
            yield Problem(message, remedy, "RASCHCAT_LOG_LEVEL", code="invalid_value")
        if self.public_url and not re.fullmatch(_ORIGIN + r"(/[A-Za-z0-9._~-]+)*", self.public_url):
            yield Problem(
                f'"{self.public_url}" is not a web address.',
                "Give one such as https://tests.example.org or https://example.org/tests.",
                "RASCHCAT_PUBLIC_URL",
                code="invalid_value",
            )
        for origin in sorted(self.cors_origins - {"*"}):
            if not re.fullmatch(_ORIGIN, origin):
                yield Problem(
                    f'"{origin}" is not an origin.',
                    "Give a scheme and a host with no path, such as https://app.example.org.",
                    "RASCHCAT_CORS_ORIGINS",
                    code="invalid_value",
                )


def mebibytes(environment: Mapping[str, str], variable: str, default: int) -> int:
    text = environment.get(variable, "").strip() or str(default)
    if not (text.isdecimal() and 0 < int(text) < 2**30):
        remedy = "Give a whole number of MiB, such as 4096."
        message = "This is not an amount of memory."
        raise InputError(Problem(message, remedy, variable, code="invalid_value"))
    return int(text)


def _networks(listed: str) -> tuple[Network, ...]:
    try:
        return tuple(ipaddress.ip_network(one) for one in listed.replace(",", " ").split())
    except ValueError as error:
        remedy = "List addresses or networks, such as 127.0.0.1, 10.0.0.0/24."
        raise InputError(
            Problem(f"{error}.", remedy, "RASCHCAT_TRUSTED_PROXIES", code="invalid_value")
        ) from None


def _is_redis_url(url: str) -> bool:
    from redis import ConnectionPool

    try:
        ConnectionPool.from_url(url).make_connection()
    except (ValueError, TypeError):
        return False
    return True
