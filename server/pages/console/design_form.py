"""A design as a form. Its fields come from the design's keys, so a new key needs no work here."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from cat.design import KEYS, Design
from cat.errors import InputError, Problem

USUAL = ("title", "see", "max_items", "length", "time_limit", "show_result")
# Each group runs from this key up to the next group's, in the order of their declaration.
_OPENERS = {
    "see": "Stopping",
    "estimator": "Estimation",
    "start": "Choosing items",
    "max_exposure": "Exposure",
    "content": "Content",
    "cut": "Pass marks and grades",
    "title": "What examinees see",
    "shuffle_options": "What examinees see",
    "time_limit": "Time",
    "opens_at": "Admission, practice and pilots",
    "scale_origin": "Reporting",
}
_LABELS = {
    "see": "Target precision",
    "min_items": "Fewest items",
    "max_items": "Most items",
    "length": "Fixed length",
    "prior_sd": "Prior SD",
    "start": "Starting ability",
    "time_limit": "Time limit (seconds)",
    "item_time_limit": "Time for an item (seconds)",
    "abandoned_after": "Expires after (seconds)",
    "show_result": "Result shown",
}
_EXAMPLES = {
    "NUMBER,…": "Separate numbers with commas: 0.0, 1.5.",
    "NAME,…": "Separate names with commas.",
    "AREA=SHARE,…": "Such as algebra = 0.6, geometry = 0.4.",
    "AREA=COUNT,…": "Such as algebra = 5, geometry = 3.",
    "JSON": 'In JSON, such as [{"where": {"format": "essay"}, "max": 2}].',
    "date-time": "Such as 2030-06-01 09:00+02:00.",
}
_DEFAULTS = {"show_result": "nothing, or all in practice"}
_LONG = ("constraints", "instructions")


class Field(NamedTuple):
    """`control` is text, textarea, select or checkbox. A blank field takes the `default`."""

    name: str
    label: str
    help: str
    control: str
    default: str
    choices: list[str]


def form_of(design: Mapping[str, Any]) -> dict[str, str]:
    """What the fields show of a design's `to_dict`. A default is left blank."""
    texts = {name: _text(name, value) for name, value in design.items()}
    defaults = {name: FIELDS[name].default for name in texts}
    # Left blank, this default goes on following `practice` when that is ticked or cleared.
    is_practice = design.get("practice") and not design.get("pilot")
    defaults["show_result"] = Design(practice=bool(is_practice)).show_result
    return {name: text for name, text in texts.items() if text != defaults[name]}


def settings_of(design: Mapping[str, Any]) -> list[tuple[Field, str]]:
    """What a page lists of a design: all that is no default, and what examinees are shown."""
    texts = form_of(design) | {"show_result": design["show_result"]}
    return [(field, texts[name]) for name, field in FIELDS.items() if name in texts]


def design_of(form: Mapping[str, str]) -> Design:
    """The design that was typed, or `InputError` with each problem placed at its key."""
    typed = {name: form.get(name, "").replace("\r\n", "\n").strip() for name in FIELDS}
    try:
        return Design.from_dict({name: _value(name, text) for name, text in typed.items() if text})
    except InputError as error:
        raise InputError(map(_at_key, error.problems), "The design") from None


def _at_key(problem: Problem) -> Problem:
    """A place such as "constraints, number 2" begins with its key."""
    key, _, part = problem.place.partition(", ")
    message = f"{part.capitalize()}: {problem.message}" if part else problem.message
    return replace(problem, message=message, place=key)


def _value(name: str, text: str) -> Any:
    if "x-form" in KEYS[name].metadata and text[0] in "[{":
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return text


def _text(name: str, value: Any) -> str:
    """As on the command line, unless a comma in a name, say, would then be misread."""
    if name == "constraints":
        return "[" + ",\n ".join(json.dumps(one, ensure_ascii=False) for one in value) + "]"
    if isinstance(value, Mapping):
        text = ", ".join(f"{area} = {_word(each)}" for area, each in value.items())
    elif isinstance(value, list | tuple):
        text = ", ".join(map(str, value))
    else:
        return _word(value)
    with suppress(ValueError):
        if KEYS[name].read(_value(name, text)) == KEYS[name].read(value):
            return text
    return json.dumps(value, ensure_ascii=False)


def _word(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _field(name: str) -> Field:
    about = KEYS[name].metadata
    control = "select" if "enum" in about else "textarea" if name in _LONG else "text"
    example = _EXAMPLES.get(about.get("x-form") or about.get("format", ""), "")
    return Field(
        name,
        _LABELS.get(name, name.replace("_", " ").capitalize()),
        f"{about['description']} {example}".strip(),
        "checkbox" if about["type"] == "boolean" else control,
        _DEFAULTS.get(name, "") if about["default"] is None else _text(name, about["default"]),
        about.get("enum", []),
    )


def _grouped(fields: Iterable[Field]) -> dict[str, list[Field]]:
    groups: dict[str, list[Field]] = {}
    title = ""
    for field in fields:
        title = _OPENERS.get(field.name, title)
        if field.name not in USUAL:
            groups.setdefault(title, []).append(field)
    return groups


# A key with no type takes a Python function, which no form can give.
FIELDS = {name: _field(name) for name, key in KEYS.items() if "type" in key.metadata}
GROUPS = _grouped(FIELDS.values())
