"""The shapes of jobs, and of the requests that submit them."""

from marshmallow import Schema, fields
from marshmallow.validate import OneOf, Range, Regexp

from cat.bank import MOST_GUESSING
from cat.chance import MOST_SEED
from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from itembank.formats.responses.response_columns import OMITTED
from server.api.queries import PageQuery, number, text
from server.api.schemas import Body, DesignField, DesignSchema, ErrorSchema
from server.jobs.records import State
from server.limits import MOST_SIMULATED
from simulations.simulate.simulate import DEFAULT_EXAMINEES

_NEWEST = "By default the newest."
# `read_responses` opens a key that looks like a file's name, which an upload must never do.
_CHOICES = r"^[A-Za-z0-9+,;| -]*$"
_STATE = OneOf([state.value for state in State])


class CalibrationSchema(Body):
    ignore = text("Columns that are no items, with commas between.")
    drop = text("Items to leave out, with commas between.")
    reverse = text("Items whose highest code scores 0, with commas between.")
    missing = text("Codes for no answer, such as 9,99.")
    wrong = text("Codes that score 0, with commas between.")
    omitted = fields.String(
        validate=OneOf(OMITTED),
        metadata={"description": "What blanks before a person's last answer are."},
    )
    key = fields.String(
        validate=Regexp(_CHOICES, error="Give only the right choices, such as BADC or 2,1,4,3."),
        metadata={"description": "The right choices in the order of the items, such as BADC."},
    )
    codes = text("The codes that score 0, 1, …: 1|2+3|4 or q1,q2:1|2, with semicolons between.")
    collapse = text("Codes to join: 2+3 or q1,q2:2+3, with semicolons between.")
    group = text("A column whose groups each get their own mean and SD in MML.")
    model = fields.String(validate=OneOf(MODELS))
    guessing = fields.Float(
        validate=Range(0, MOST_GUESSING), metadata={"description": "Every item's lower asymptote."}
    )
    method = fields.String(validate=OneOf(METHODS))
    collected = fields.String(validate=OneOf(COLLECTIONS))
    bank = text("Supplies questions, attributes and the scale.")
    bank_version = number(_NEWEST)
    new_scale = fields.Boolean(metadata={"description": "Centre the items on 0."})
    anchors = text("A bank whose items keep their measures.")
    anchors_version = number(_NEWEST)
    hold_anchors = fields.Boolean(metadata={"description": "Hold even anchors that have moved."})


class TestCalibrationSchema(CalibrationSchema):
    test = fields.String(required=True)


class SimulationSchema(Body):
    bank = fields.String(required=True)
    bank_version = number(_NEWEST, strict=True)
    design = DesignField(DesignSchema, required=True)
    examinees = fields.Integer(
        strict=True, validate=Range(1, MOST_SIMULATED), load_default=DEFAULT_EXAMINEES
    )
    seed = fields.Integer(strict=True, validate=Range(0, MOST_SEED))


class RefreshSchema(Body):
    test = fields.String(required=True)
    min_answers = fields.Integer(
        strict=True,
        validate=Range(1, MOST_SIMULATED),
        metadata={"description": "An item with fewer is not changed: 100, or 10 for a pilot."},
    )


class AcceptanceSchema(Body):
    items = fields.List(fields.String(), metadata={"description": "By default all."})
    publish = fields.Boolean(metadata={"description": "Give new sessions the resulting bank."})
    design = DesignField(DesignSchema, metadata={"description": "Publish with this design."})


class AcceptedSchema(Schema):
    bank = fields.String(required=True)
    bank_version = fields.Integer(required=True)
    applied = fields.List(fields.String(), required=True)
    test = fields.String(required=True)
    test_version = fields.Integer(required=True, allow_none=True)


class JobsQuery(PageQuery):
    state = fields.String(validate=_STATE)


class JobSchema(Schema):
    id = fields.String(required=True)
    kind = fields.String(
        required=True, metadata={"description": "calibration, refresh or simulation."}
    )
    state = fields.String(required=True, validate=_STATE)
    progress = fields.Float(required=True, validate=Range(0, 1))
    request = fields.Dict(required=True, metadata={"description": "With versions and seed fixed."})
    error = fields.Nested(ErrorSchema, required=True, allow_none=True)
    created_at = fields.DateTime(required=True)
    started_at = fields.DateTime(required=True, allow_none=True)
    finished_at = fields.DateTime(required=True, allow_none=True)
