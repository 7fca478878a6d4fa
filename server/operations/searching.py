"""Searches that ignore case and accents.

SQLite folds only ASCII, and what PostgreSQL folds depends on its locale and its extensions. So the
text is compared here, and both databases find the same rows.
"""

import unicodedata

# Letters whose mark Unicode does not take apart, and the Turkish dotless i.
_PLAIN = str.maketrans("łøđħ\N{LATIN SMALL LETTER DOTLESS I}", "lodhi")


def fold(text: str) -> str:
    """Text in lower case and without accents: "Émile" is "emile"."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return "".join(part for part in parts if not unicodedata.combining(part)).translate(_PLAIN)
