"""Warnings about a test that can be published, but that nobody could take from a link."""

import time
from collections.abc import Iterator

from cat.bank import Bank
from cat.design import Design
from itembank.reports.finding import Finding
from server.times import seconds_at

CLOSED, NO_QUESTIONS = "already_closed", "no_questions"


def obstacles(bank: Bank, design: Design) -> Iterator[Finding]:
    if design.closes_at and seconds_at(design.closes_at) <= time.time():
        message = "The test's closing time has passed, so nobody can start it."
        yield Finding(CLOSED, "warning", message, "To open it, move or clear `closes_at`.")
    if not any(bank.column("prompt")):
        yield Finding(
            NO_QUESTIONS,
            "warning",
            "The bank has no questions, so an examinee's link would show nothing to answer.",
            "Give its items prompts and keys, unless your own program shows and scores them.",
        )
