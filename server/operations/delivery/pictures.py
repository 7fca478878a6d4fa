"""The pictures that a session may see: those of the items that it has been given."""

from cat.bank import Image
from itembank.questions.content import image_names
from server.errors import Code, Refusal
from server.operations.answering.records import Record
from server.operations.publishing.images import load_image
from server.operations.store import Store


def session_image(store: Store, record: Record, digest: str) -> Image:
    """Another item's picture is refused just as one that does not exist."""
    bank = store.edition(record.test_version_id).bank
    for item in reversed(record.given[:-1] if record.is_paused else record.given):
        cells = {column: texts[bank.index[item]] for column, texts in bank.columns.items()}
        if any(bank.images[name].digest == digest for name in image_names(cells)):
            return load_image(store.database, digest)
    raise Refusal(Code.not_found, "This session has no such picture.")
