"""The columns of a bank file, and the headers that look like slips for them."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from string import ascii_lowercase

from cat.bank import MOST_STEPS
from cat.errors import Problem
from itembank.formats.tables.cells import column_name, quoted

STEPS = tuple(f"step{step}" for step in range(1, MOST_STEPS + 1))
STEP_ERRORS = tuple(f"{step}_se" for step in STEPS)
OPTIONS = tuple(f"option_{letter}" for letter in ascii_lowercase)

NUMBERS = ("difficulty", "se", *STEPS, *STEP_ERRORS, "discrimination", "guessing")
_RULES = ("tolerance", "credit", "scoring", "most_choices")
KEYWORDS = ("status", "model", "kind", "codes", *_RULES, "pinned")
QUESTION = ("prompt", *OPTIONS, "key", *_RULES, "dont_know", "pinned")
# What `Bank` holds as attributes, in the order that we write it. The rest is in `Bank.columns`.
MEASURES = ("id", *NUMBERS, "model", "status")
TEXTS = ("codes", "scale_group", "content", "enemies", "testlet", "kind", *QUESTION)
KNOWN = frozenset(MEASURES + TEXTS)
# These tell a workbook's sheet of items from its sheet of answers, which may have `id` and `key`.
TELLING = ("difficulty", "step1", "prompt", "question")

_BY_LETTERS = {name.replace("_", ""): name for name in KNOWN}
# Other programs' names for our columns. Beside our own, they are only attributes.
_SYNONYMS = {
    "id": r"item|item_?(id|name)|name",
    "difficulty": r"b|diff|measure|logits?|location|delta|beta|item_difficulty|difficulty_logits?",
    "se": r"s_e_?|std_?err(or)?|standard_error|se_difficulty|difficulty_se",
    "step1": r"steps|(threshold|tau|deltaj?|b|d)_?\d+|thresholds",
    "discrimination": r"a|a1|alpha|slope|disc|discr|discrim",
    "guessing": r"c|g|guess|(lower_)?asymptote",
    "status": r"active|retired|pretest",
    "enemies": r"enemy",
    "content": r"content_area",
    "prompt": r"question|stem|question_text",
    "option_a": r"options|choices|(choice|answer|opt)_?[a-z\d]",
    "key": r"answer|answer_key|correct_(answer|option)",
}
# How a sheet of questions with lettered options is usually headed, each in order of preference.
_PLAIN = {
    "id": ("item", "no", "no_", "number", "#", "q"),
    "prompt": ("question",),
    "key": ("answer", "correct_answer", "correct"),
}
# Ordinary words that happen to be a letter or two from one of our columns.
_NOT_SLIPS = frozenset(
    {"context", "contact", "consent", "code", "coder", "mode", "module", "credits", "planned"}
)


def bank_name(header: str) -> str:
    """Our name for a column: "Step 1" is `step1`, and an attribute's is in lower case."""
    return _BY_LETTERS.get(column_name(header).replace("_", ""), " ".join(header.lower().split()))


def our_headers(headers: Sequence[str]) -> list[str]:
    """The headers, with ours in place of "No, Question, A, B, C, Answer" and the like."""
    names = list(map(_compared, headers))
    present = set(names)
    lettered = takewhile(present.__contains__, ascii_lowercase) if letters_options(headers) else ()
    ours = dict(zip(lettered, OPTIONS, strict=False))
    if not ours and ("question" not in present or "prompt" in present):
        return list(headers)
    for name, theirs in _PLAIN.items():
        found = next((each for each in theirs if each in present and each not in ours), None)
        if found and name not in present:
            ours[found] = name
    return [ours.get(name, header) for name, header in zip(names, headers, strict=True)]


def letters_options(headers: Sequence[str]) -> bool:
    """Whether the columns A and B are options, and not a slope and a difficulty.

    They are if there is a question and an answer or, if they are in capitals, either of those.
    """
    present = set(map(_compared, headers))
    asks, answers = (not present.isdisjoint((name, *_PLAIN[name])) for name in ("prompt", "key"))
    in_capitals = {"A", "B"} <= set(headers) and present.isdisjoint(("difficulty", "step1"))
    return {"a", "b"} <= present and "option_a" not in present and asks + answers + in_capitals > 1


def _compared(header: str) -> str:
    return column_name(bank_name(header))


def header_problems(headers: Sequence[str]) -> Iterator[Problem]:
    """What is wrong with a bank's header row."""
    names = Counter(map(bank_name, headers))
    for name, count in names.items():
        if count > 1:
            message = f"{count} columns are headed {quoted(name)}."
            yield Problem(message, "Keep one.", "header", code="duplicate_column")
        if name not in KNOWN and (meant := _meant(column_name(name), names)):
            yield Problem(
                f'{quoted(name)} looks like a slip for "{meant}".',
                "Correct it or, to keep it as an attribute, give it a clearly different name.",
                "header",
                code="unexpected_column",
            )
    if "id" not in names:
        remedy = 'Start with a header row, such as "id,difficulty".'
        yield Problem('There is no "id" column.', remedy, "header", code="missing_column")


def kept_beside(names: Collection[str]) -> set[str]:
    """Our columns that a file needs, even blank, so that these attributes are not read as slips."""
    return {
        ours
        for ours, theirs in _SYNONYMS.items()
        if any(re.fullmatch(theirs, column_name(name)) for name in names)
    }


def _meant(name: str, present: Counter[str]) -> str | None:
    for ours, theirs in _SYNONYMS.items():
        if ours not in present and re.fullmatch(theirs, name):
            return ours
    if re.fullmatch(r"step_?\d+(_se)?", name):
        return "step1_se" if name.endswith("se") else "step1"
    if name in _NOT_SLIPS or len(name) < 4:
        return None
    near = difflib.get_close_matches(name, KNOWN, n=1, cutoff=0.8)
    return near[0] if near and abs(len(near[0]) - len(name)) <= 2 else None
