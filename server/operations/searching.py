"""Searches that ignore case and accents.

SQLite folds only ASCII, and what PostgreSQL folds depends on its locale and its extensions. So the
text is compared here, and both databases find the same rows.
"""

import re
import unicodedata

_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters whose mark Unicode does not take apart, the dotless i, and typographic signs.
_PLAIN = str.maketrans("łøđħı’‘‐–", "lodhi''--")


def fold(text: str) -> str:
    """Text in lower case and without accents: "Émile" is "emile"."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", parts)).translate(_PLAIN)
