"""The shapes of jobs, and of the requests that submit them."""

from marshmallow import Schema, fields
from marshmallow.validate import OneOf, Range

from cat.bank import MOST_GUESSING
from cat.chance import MOST_SEED
from itembank.calibration.choices import COLLECTIONS, METHODS, MODELS
from server.api.queries import PageQuery, number, text
from server.api.schemas import Body, DesignField, DesignSchema, ErrorSchema
from server.jobs.records import State
from server.limits import MOST_SIMULATED
from simulations.simulate.simulate import DEFAULT_EXAMINEES

_NEWEST = "By default the newest."
_STATE = OneOf([state.value for state in State])


class CalibrationSchema(Body):
    ignore = text("Columns that are no items, with commas between.")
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
