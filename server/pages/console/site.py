"""The console as one blueprint: its groups of pages, its policy and its error page."""

from flask import Blueprint

from server.pages.console import (
    bank_drafts,
    banks,
    calibration,
    designs,
    filters,
    home,
    invitations,
    items,
    jobs,
    login,
    proposals,
    questions,
    sessions,
    tests,
)
from server.pages.console.cookies import PREFIX
from server.pages.console.unsaved import error_page
from server.pages.policy import add_policy

GROUPS = (
    banks,
    bank_drafts,
    calibration,
    items,
    questions,
    proposals,
    login,
    home,
    jobs,
    tests,
    designs,
    invitations,
    sessions,
)

blueprint = Blueprint("console", __name__, "static", url_prefix=PREFIX)
for group in GROUPS:
    blueprint.register_blueprint(group.pages.blueprint)
for function in (filters.number, filters.cell, filters.counted, filters.when, filters.naming):
    blueprint.add_app_template_filter(function)
blueprint.add_app_template_filter(filters.coded)
blueprint.add_app_template_global(filters.minutes_until)
blueprint.add_app_template_global(filters.with_query)
blueprint.after_request(add_policy)
blueprint.register_error_handler(Exception, error_page)
