"""Which options a shuffle may move, when some of them refer to others. In doubt, none moves."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

_FORMATTING = re.compile(r"[*_`$]|\\[()]")

# An option's letter, in the alphabets that options are commonly lettered in.
_LETTERS = "A-Ha-hА-Еа-еΑ-Εα-εא-הأابجد"
_IN_A_WORD = "0-9A-Za-z\u00c0-\u05ea\u0620-\u06ff"
_OPEN, _CLOSE = r"[(\[\"'“‘]?", r"[)\]\"'”’׳]?"
# Two letters with a comma or a word between them, in any language. Between capitals there may be
# two words. "A" and "e" are words themselves, so those two together need more than that.
_TWO_LETTERS = re.compile(
    rf"(?<![{_IN_A_WORD}])(?<!\w['’])([{_LETTERS}]){_CLOSE}"
    rf"(?:\s*[,;&/،、和与或と]\s*|,?\s+[וو]-?\s*|,?\s+(?:and|or)\s+|,?\s+\w+\s+(?!e )"
    rf"|,?\s+\w+\s+\w+\s+(?={_OPEN}[B-H])){_OPEN}(?!\1)[{_LETTERS}](?![{_IN_A_WORD}])"
)
_ONE_LETTER = r"\(?[A-Ha-h]\)?"
_STARTS_WITH_LETTERS = re.compile(
    rf"(?i:only|not|just|same as|all but|all except)\s+{_ONE_LETTER}\W*$"
    rf"|{_ONE_LETTER}\s+(?i:only|alone)\b|\(?[A-H]\)?(?:\s*[-+–]\s*\(?[A-H]\)?)+\W*$"
    r"|(?i:both |neither |only )?[A-F](?:,|,? (?:and|n?or|&)) [A-F]\b"
    r"|(?i:both|neither) (?:the )?(?:\d|first|second) (?:and|nor)\b"
)
_OWN_LETTER = re.compile(r"\(?([A-Z](?=$)|[A-Za-z](?=[.)](?:\s|$)))")

_NOUN = r"(?:option|answer|choice|alternative|response|opci[oó]n|respuesta|réponse|antwort)"
_HAS_NOUN = re.compile(_NOUN)
_ORDINAL = "(?:first|second|third|fourth|fifth|last|previous|preceding|next|following|above)"
_NAMED_OPTION = re.compile(
    rf"\b(?i:{_NOUN}(?:e?s|en)?)\s+(?:[(\[]?[A-Hb-h]\b|\(a\)|a\W*$|[1-8]\b(?! ?\w)|[1-8] and\b)"
)
_OPTION_BY_PLACE = re.compile(
    rf"\b{_ORDINAL}\s+(?:\w+\s+)?{_NOUN}s?\b|\b(?:{_NOUN}s?|two|three|as|see)\s+(?:above|below)\W*$"
    rf"|\b(?:{_ORDINAL}\s+(?:two|three)|the\s+(?:former|latter))(?:\W*$|\s+(?:are|is|only)\b)",
    re.IGNORECASE,
)

# These mean the same wherever the other options are.
_THE_REST = re.compile(r"\bof (?:the others|these)\b", re.IGNORECASE)
# These mean the same as long as no option crosses them.
_ONE_SIDE = re.compile(
    r"\b(?:of|all|both) the (?:above|below|preceding|previous|foregoing)\b|\bthe above\W*$"
    r"|^(?:all|none|both|neither)(?: of)? (?:above|previous)\b"
    r"|\b(?:anteriores|precedenti|précédentes|ci-dessus|oben ?genannten?|obigen?|bovenstaande)\b"
    r"|powyższ|yukarıdaki|перечисленн|הנ[\"״]ל|כל התשובות|אף תשובה"
    r"|ما سبق|ما ذكر|以上[都皆全均]|上記",
    re.IGNORECASE,
)
# Any of the above needs one of these, which is far quicker to look for.
_MAY_REFER = re.compile(
    rf"(?<![^\W\d_])[a-z](?![a-z])|[^\0-\u00ff]|é|{_NOUN}|{_ORDINAL}|below|other|these|both"
    "|neither|former|latter|foregoing|anteriores|precedenti|dessus|oben|obige|boven"
)


class Order(NamedTuple):
    """The places that a shuffle permutes. If none may be, `reference` is the text that says so."""

    movable: list[int]
    reference: str = ""


def order_of(prompt: str, options: Sequence[str], pinned: Collection[int]) -> Order:
    """An option such as "None of the above" keeps its place. "Both A and B" keeps them all."""
    if _HAS_NOUN.search(prompt.lower()) and (
        named := _NAMED_OPTION.search(_FORMATTING.sub("", prompt))
    ):
        return Order([], named[0])
    plain = (_FORMATTING.sub("", option) for option in options)
    texts = {place: text for place, text in enumerate(plain) if _MAY_REFER.search(text.lower())}
    labelled = [place for place, text in texts.items() if _is_labelled(text, place)]
    dividers = [place for place, text in texts.items() if _ONE_SIDE.search(text)]
    rest = [place for place, text in texts.items() if _THE_REST.search(text)]
    movable = sorted(set(range(len(options))).difference(pinned, dividers, rest))
    for place, text in texts.items():
        if (
            _names_others(text)
            or place in labelled[1:]
            or (place in dividers and _is_crossed(text, place, movable))
        ):
            return Order([], options[place])
    return Order(movable)


def _names_others(text: str) -> bool:
    anywhere = (_TWO_LETTERS, _NAMED_OPTION, _OPTION_BY_PLACE)
    return bool(_STARTS_WITH_LETTERS.match(text)) or any(words.search(text) for words in anywhere)


def _is_crossed(text: str, place: int, movable: Sequence[int]) -> bool:
    """Whether a shuffle could change what is above an option, or which two are just above it."""
    is_about_two = text.lower().startswith(("both", "neither", "either"))
    edges = (place, place - 2) if is_about_two else (place,)
    return bool(movable) and any(movable[0] < edge <= movable[-1] for edge in edges)


def _is_labelled(text: str, place: int) -> bool:
    """As "B" or "B) Lima" is in second place, which would contradict any other letter."""
    found = _OWN_LETTER.match(text)
    return found is not None and ord(found[1].upper()) - ord("A") == place
