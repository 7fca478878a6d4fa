"""The shapes of requests and replies, which both check bodies and make the OpenAPI document."""

from itertools import chain
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validate

from cat.chance import MOST_SEED
from cat.design import KEYS, LARGEST_ABILITY, Design
from cat.errors import InputError, Problem
from cat.problem_codes import PROBLEM_CODES
from itembank.formats.banks.bank_columns import OPTIONS
from itembank.questions.question import KINDS
from itembank.questions.reading import LONGEST_ANSWER
from server.errors import Code
from server.limits import LONGEST_EXAMINEE, MOST_EXTRA_TIME_PERCENT
from server.names import NAME, is_plain
from server.operations.answering.sessions import Answer


def _about(description: str, nullable: bool = False) -> dict[str, Any]:
    """The options of a field that is always present."""
    return {"required": True, "allow_none": nullable, "metadata": {"description": description}}


def _optional_count(description: str, least: int, most: int | None = None) -> fields.Integer:
    return fields.Integer(
        strict=True,
        allow_none=True,
        validate=validate.Range(least, most),
        metadata={"description": description},
    )


def _plain(text: str) -> None:
    if not is_plain(text):
        raise ValidationError("Leave out control characters, and spaces at either end.")


def _documented(key: fields.Raw) -> fields.Raw:
    """A design key's description, less what is for flags and any default that is no value."""
    about = {name: own for name, own in key.metadata.items() if own is not None}
    about.pop("x-form", None)
    return fields.Raw(metadata=about)


# A key with no type in JSON takes a Python function, which no request can hold.
DesignSchema = Schema.from_dict(
    {name: _documented(key) for name, key in KEYS.items() if "type" in key.metadata},
    name="DesignSchema",
)


class DesignField(fields.Nested):
    """Documented by the design's schema, and read as a design from any other source is."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Design:
        if not isinstance(value, dict):
            raise ValidationError('Give an object, such as {"see": 0.3}.')
        try:
            return Design.from_dict(value)
        except InputError as error:
            raise ValidationError(list(error.problems)) from None


class Body(Schema):
    error_messages = {"type": "The body must be a JSON object."}  # noqa: RUF012


class PublishSchema(Body):
    bank = fields.String(
        validate=validate.Regexp(f"^{NAME.pattern}$", error="Not the name of a bank."),
        **_about("The name of an uploaded bank."),
    )
    bank_version = _optional_count("By default the newest at first, then the one in use.", 1)
    design = DesignField(DesignSchema, required=True)


class StartSchema(Body):
    examinee = fields.String(
        validate=[validate.Length(1, LONGEST_EXAMINEE), _plain],
        **_about("Your own id for the person."),
    )
    seed = _optional_count("Fixes the random choices. Leave it out in a real test.", 0, MOST_SEED)
    start = fields.Float(
        allow_none=True,
        validate=validate.Range(-LARGEST_ABILITY, LARGEST_ABILITY),
        metadata={"description": "This person's starting ability. By default the design's."},
    )
    extra_time_percent = fields.Float(
        allow_none=True,
        validate=validate.Range(0, MOST_EXTRA_TIME_PERCENT),
        metadata={"description": "25 makes each of this person's time limits a quarter longer."},
    )


class AnswerSchema(Body):
    response = fields.Raw(
        metadata={
            "description": "An option's id as shown (choice, rating), a list of them (multiple), "
            "or what was typed (text, and number, which also takes a JSON number).",
            "anyOf": [
                {"type": "string", "maxLength": LONGEST_ANSWER},
                {"type": "array", "items": {"type": "string"}, "maxItems": len(OPTIONS)},
                {"type": "number"},
            ],
        }
    )
    score = fields.Integer(
        strict=True, metadata={"description": "From 0 to the item's top score. Needs a key."}
    )

    @post_load
    def _answer(self, body: dict[str, Any], **_: Any) -> Answer:
        if len(body) != 1:
            message = 'An answer is a "response" or a "score".'
            raise InputError(Problem(message, "Give just one.", code="invalid_response"))
        return Answer(**body)


class BankVersionSchema(Schema):
    name = fields.String(required=True)
    version = fields.Integer(**_about("Counts from 1. It is also the reply's ETag."))


class UploadedBankSchema(BankVersionSchema):
    notes = fields.List(
        fields.String(),
        metadata={"description": "What was assumed, left out, removed or merged."},
    )


class FindingSchema(Schema):
    code = fields.String(**_about("Stable, where the wording may change."))
    severity = fields.String(**_about("A warning if tests fall short of the design, else a note."))
    message = fields.String(required=True)
    remedy = fields.String(required=True)


class TestVersionSchema(BankVersionSchema):
    bank = fields.String(required=True)
    bank_version = fields.Integer(required=True)
    findings = fields.List(fields.Nested(FindingSchema), **_about("Of a quick check, worst first."))


class OptionSchema(Schema):
    id = fields.String(**_about("A, B, … in the order shown."))
    html = fields.String(required=True)


class ItemSchema(Schema):
    id = fields.String(**_about("Null for a token's holder.", True))
    kind = fields.String(**_about(f"One of {', '.join(KINDS)}. Null with no question.", True))
    prompt_html = fields.String(**_about("Null if the item has no question.", True))
    options = fields.List(fields.Nested(OptionSchema), required=True)
    most_choices = fields.Integer(**_about("The limit on ticks. Null if there is none.", True))


class SessionSchema(Schema):
    id = fields.String(required=True)
    test = fields.String(required=True)
    test_version = fields.Integer(**_about("The version that the session began with."))
    examinee = fields.String(required=True)
    state = fields.String(**_about("Invited, active, finished, expired or void."))
    position = fields.Integer(**_about("Of the pending item, from 1. Null at the end.", True))
    item = fields.Nested(ItemSchema, **_about("The pending item. Null at the end.", True))
    deadline = fields.DateTime(**_about("When the pending item must be answered, if ever.", True))
    ability = fields.Float(**_about("Logits. A token sees only what the design shows.", True))
    see = fields.Float(**_about("The standard error of the ability.", True))
    extreme = fields.Boolean(**_about("Whether all answers were right, or all wrong.", True))
    scaled_score = fields.Float(**_about("Null in a test with no reporting scale.", True))
    interval_low = fields.Float(**_about("On the reporting scale, or else in logits.", True))
    interval_high = fields.Float(required=True, allow_none=True)
    decision = fields.String(**_about("The grade, at the end. Null with no cut.", True))
    stop_reason = fields.String(**_about("Why the test ended, such as precision.", True))
    answered = fields.Integer(**_about("How many answers are stored."))
    timed_out = fields.Integer(**_about("How many of them are timeouts."))
    start = fields.Float(**_about("The starting ability. Null for a token.", True))
    relaxed = fields.Integer(**_about("How often the cap gave way. Null for a token.", True))
    extra_time_percent = fields.Float(required=True)
    started_at = fields.DateTime(**_about("Null for an invitation.", True))
    ends_at = fields.DateTime(**_about("When the time for the whole test is up, if ever.", True))
    finished_at = fields.DateTime(required=True, allow_none=True)
    rescored_at = fields.DateTime(**_about("When a rescoring last changed the result.", True))
    original_ability = fields.Float(**_about("As it was before any rescoring or voiding.", True))
    original_see = fields.Float(required=True, allow_none=True)
    original_scaled_score = fields.Float(required=True, allow_none=True)
    original_decision = fields.String(required=True, allow_none=True)
    outage_seconds = fields.Float(**_about("Time given back, since no server could take answers."))


class StartedSessionSchema(SessionSchema):
    token = fields.String(**_about("Opens this session alone. It is shown only here."))
    url = fields.String(**_about("The examinee's link, with the token in its fragment."))


class HealthSchema(Schema):
    status = fields.String(**_about("Always ok."))


class ProblemSchema(Schema):
    message = fields.String(required=True)
    remedy = fields.String(required=True)
    place = fields.String(**_about("A field, or a file's line and column."))
    code = fields.String(**_about(f"One of {', '.join(chain(*PROBLEM_CODES.values()))}."))


class ErrorSchema(Schema):
    code = fields.String(**_about(f"One of {', '.join(code.name for code in Code)}."))
    message = fields.String(**_about("For people. The wording may change."))
    problems = fields.List(fields.Nested(ProblemSchema))
