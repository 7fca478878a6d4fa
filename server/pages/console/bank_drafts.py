"""An upload or a calibration that waits for confirmation: its conflicts, and what it removes."""

from flask import Response, request, url_for

from server.api.access import Caller
from server.api.queries import Query, number
from server.jobs.offload import offload
from server.operations.publishing.drafts import Decision, save_draft, summarize_draft
from server.operations.publishing.merging import Side
from server.operations.publishing.versions import Version
from server.pages.console.frame import Pages, done, filled, render

pages = Pages("bank_drafts")

# A conflict's radio buttons are named by its key, and the choices about all at once have the
# version in their names. So no browser can restore a choice onto something that was not seen.
_CHOICE = "_use-"


class Seen(Query):
    seen = number("The version beside which the draft was shown.", data_key="_seen", required=True)


@pages.get("/banks/<name>/drafts/<draft_id>")
def review(caller: Caller, name: str, draft_id: str) -> Response:
    summary = offload(caller.store.database, summarize_draft, name, draft_id)
    return render("bank_draft", name=name, draft_id=draft_id, draft=summary)


@pages.post("/banks/<name>/drafts/<draft_id>", again=review)
def save(caller: Caller, name: str, draft_id: str) -> Response:
    seen, choices = filled(Seen())["seen"], chosen_sides()
    replace = choices.get(f"file-{seen}") is Side.MINE
    decision = Decision(seen, choices, choices.get(f"rest-{seen}"), replace)
    database = caller.store.database
    return saved(name, offload(database, save_draft, name, draft_id, decision, caller.key_id))


def chosen_sides() -> dict[str, Side]:
    """The side that the form gives for each conflict's key."""
    return {
        name.removeprefix(_CHOICE): Side(side)
        for name, side in request.form.items()
        if name.startswith(_CHOICE) and side in tuple(Side)
    }


def saved(name: str, outcome: Version | str, item: str | None = None) -> Response:
    """Go on to the bank or one of its items, and say which version was made. Or else to a draft."""
    if isinstance(outcome, str):
        return done(url_for("console.bank_drafts.review", name=name, draft_id=outcome))
    endpoint = "console.items.index" if item is None else "console.items.item"
    return done(url_for(endpoint, name=name, id=item), outcome_in_words(outcome))


def outcome_in_words(version: Version) -> str:
    said = "Saved as" if version.created else "Nothing has changed since"
    return f"{said} version {version.number}."
