"""Markdown to HTML that is safe to put in a page. The libraries load on first use."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


def block_html(markdown: str) -> str:
    """Paragraphs, lists and tables, as in a prompt."""
    return _cleaned(_parser().render(markdown))


def inline_html(markdown: str) -> str:
    """One run of text, so that an option such as "> 5" or "1." is no quotation or list."""
    return _cleaned(_parser().renderInline(markdown))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")


def _cleaned(html: str) -> str:
    import nh3

    return nh3.clean(html).strip()
