"""What an operator can set, read once from the environment."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from sqlalchemy import URL

from cat.errors import Problem, refuse
from server.folder import DataFolder
from server.store import postgres

CREDENTIAL = re.compile(r"[!-~]+")
_ORIGIN = r"https?://[A-Za-z0-9._:\[\]-]+"


@dataclass(frozen=True)
class Settings:
    folder: DataFolder
    admin_key: str = field(default="", repr=False)
    public_url: str = ""
    cors_origins: frozenset[str] = frozenset()
    database_url: URL | None = field(default=None, repr=False)

    @property
    def database(self) -> Path | URL:
        return self.database_url or self.folder.database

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
        )
        refuse(settings._problems())
        refuse(
            Problem("The server keeps everything in its data folder.", "Unset this.", name)
            for name in ("RASCHCAT_REDIS_URL",)
            if environment.get(name)
        )
        return settings

    def _problems(self) -> Iterator[Problem]:
        if self.admin_key and not CREDENTIAL.fullmatch(self.admin_key):
            yield Problem(
                "The key could not be sent in a header.",
                "Use ASCII letters, digits and punctuation, with no spaces.",
                "RASCHCAT_ADMIN_KEY",
            )
        if self.public_url and not re.fullmatch(_ORIGIN + r"(/[^\s?#]*)?", self.public_url):
            yield Problem(
                f'"{self.public_url}" is not a web address.',
                "Give one such as https://tests.example.org.",
                "RASCHCAT_PUBLIC_URL",
            )
        for origin in sorted(self.cors_origins - {"*"}):
            if not re.fullmatch(_ORIGIN, origin):
                yield Problem(
                    f'"{origin}" is not an origin.',
                    "Give a scheme and a host with no path, such as https://app.example.org.",
                    "RASCHCAT_CORS_ORIGINS",
                )
