"""Recognising QTI, and gathering its items, with the reason for each that is left out."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from cat.bank import MOST_ITEMS, Image
from cat.errors import InputError, Problem, refuse
from itembank.formats.banks.archive import TABLES, Folder
from itembank.formats.banks.bank_row import BankRow
from itembank.formats.banks.source import Items, Source
from itembank.formats.notes import note
from itembank.formats.qti.item import item_cells
from itembank.formats.qti.order import MIXED, betray_keys, is_shuffled, mixed
from itembank.formats.qti.package import MANIFEST, Package, resolved
from itembank.formats.qti.tree import MOST_PARTS, OLD_QTI, word
from itembank.formats.qti.usage import Usage
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.grid import check_limit
from itembank.questions.content import find_content
from itembank.questions.question import question_from_cells

MOST_NAMED = 10
MOST_TEXT = 128 * 2**20

_QTI = re.compile(
    r"[^<]{0,3}\s*<(\?xml|!--|!DOCTYPE|(\w+:)?(qti-|assessment|questestinterop|manifest|usageData))"
)
_WANTED = ("imsqti_item", "imsqti_apipitem", "imsqti_xmlv1", "usagedata")


@dataclass
class _Item:
    file: str
    identifier: str
    cells: dict[str, str]
    top: int
    passages: list[str]
    notes: list[str]


def read_qti(source: Source) -> Items | None:
    """The items that can be delivered, or None if this is not QTI."""
    if (package := _package(source)) is None:
        return None
    reading = _Reading(package)
    if not (items := reading.items):
        remedy = "Name a bank's own file, or a QTI item, folder or package."
        refuse(
            reading.left_out
            or [Problem("There is no bank file or QTI item here.", remedy, code="wrong_file")]
        )
    for problem in reading.left_out:
        note(f"Left out {problem}")
    reading.name_items()
    reading.hide_keys()
    reading.measure(Usage(reading.usage, source.answers))
    reading.join_testlets()
    reading.tell()
    return Items([item.cells for item in items], [item.file for item in items], reading.images)


def _package(source: Source) -> Package | None:
    if archive := source.archive:
        names = [name for name in archive.names if name.lower().endswith(".xml")]
        has_table = any(name.lower().endswith(TABLES) for name in archive.names)
        if not names or (has_table and not any(map(_is_manifest, names))):
            return None
        return Package(sorted(names), archive.file, lambda name: archive.image("", name))
    path = source.path
    if path and path.is_dir():
        folder = Folder(path)
        return Package(folder.names(".xml"), folder.file, folder.image)
    # Without its zero bytes, the start of a file in UTF-16 reads as that of any other.
    if not _QTI.match(source.data[:1_000].replace(b"\0", b"").decode("latin-1")):
        return None
    name = path.name if path else posixpath.basename(source.name)
    beside = Folder(path.parent).file if path else lambda _: None
    return Package([name], lambda one: source.data if one == name else beside(one), source.find)


def _is_manifest(name: str) -> bool:
    return posixpath.basename(name).lower() == MANIFEST


class _Reading:
    """The files that a manifest lists or, with no manifest, all that there are."""

    def __init__(self, package: Package) -> None:
        self._package, self._characters, self._usage_parts = package, 0, 0
        self._resources: dict[str, str] = {}
        self.items: list[_Item] = []
        self.usage: list[Element] = []
        self.left_out: list[Problem] = []
        self.images: dict[str, Image] = {}
        self._identifiers = Counter[str]()
        for name in list(filter(_is_manifest, package.names)) or package.names:
            self._read(name, is_listed=False)

    def name_items(self) -> None:
        """An identifier that several items have gives way to the name of each one's file."""
        taken = {name for name, count in self._identifiers.items() if name and count == 1}
        for item in self.items:
            name = item.identifier
            if not name or self._identifiers[name] > 1:
                name = posixpath.splitext(posixpath.basename(item.file))[0]
                name = name if name not in taken else item.file
                item.identifier = ""
                item.notes.append("Its identifier is not its own, so it is named after its file.")
            taken.add(name)
            item.cells["id"] = name

    def hide_keys(self) -> None:
        """A design need not shuffle, so the file's order must not give the answers away."""
        shuffled = [item for item in self.items if is_shuffled(item.cells)]
        if betray_keys([item.cells for item in shuffled]):
            for item in shuffled:
                if changed := mixed(item.cells):
                    item.cells |= changed
                    item.notes.append(MIXED)

    def measure(self, usage: Usage) -> None:
        for item in self.items:
            names = (item.identifier, self._resources.get(item.file, ""))
            if known := next((name for name in names if name and name in usage), None):
                try:
                    item.cells |= usage.cells(known, item.top)
                except InputError as error:
                    item.notes.append(f"It comes without a measure. {error.problems[0]}")
        if measured := sum("step1" in item.cells for item in self.items):
            note(f"Usage data state no scale. Items with measures taken as logits: {measured:,}.")

    def join_testlets(self) -> None:
        shared = Counter(item.passages[0] for item in self.items if item.passages)
        for item in self.items:
            if item.passages and shared[item.passages[0]] > 1:
                item.cells["testlet"] = posixpath.splitext(item.passages[0])[0]
                item.notes.append("It shares a passage with other items, and so a testlet.")

    def tell(self) -> None:
        """Say each thing once, with the items that it holds for."""
        about = defaultdict(list)
        for item in self.items:
            for text in dict.fromkeys(item.notes):
                about[text].append(item.cells["id"])
        for text, ids in about.items():
            more = f" and {len(ids) - MOST_NAMED:,} more" if len(ids) > MOST_NAMED else ""
            named = ", ".join(map(quoted, ids[:MOST_NAMED]))
            note(f"{'Item' if len(ids) == 1 else 'Each of'} {named}{more}: {text}")

    @contextmanager
    def _leaving_out(self, place: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._package.count(0)  # Past that limit, the whole package is refused.
            first = error.problems[0]
            self.left_out.append(Problem(first.message, first.remedy, place, code=first.code))

    def _read(self, name: str, *, is_listed: bool) -> None:
        root = None
        with self._leaving_out(name):
            root = self._package.xml(name)
        if root is None:
            return
        if root.tag == "assessmentitem":
            self._identifiers[identifier := word(root, "identifier")] += 1
            with self._leaving_out(f"{name}, item {quoted(identifier)}"):
                self._add(name, root)
            check_limit(len(self.items) + len(self.left_out), MOST_ITEMS, "items")
            check_limit(self._characters, MOST_TEXT, "characters of questions")
        elif root.tag == "usagedata":
            self.usage.append(root)
            self._usage_parts += sum(1 for _ in root.iter())
            check_limit(self._usage_parts, MOST_PARTS, "elements of usage data")
        elif is_listed:
            self.left_out.append(
                Problem("The file holds no QTI item.", "", name, code="wrong_file")
            )
        elif root.tag == "manifest":
            self._follow(name, root)

    def _follow(self, manifest: str, root: Element) -> None:
        for resource in root.iter("resource"):
            kind = word(resource, "type").lower()
            if kind.startswith("imsqti_test"):
                note("Only the items are read, and not the test's sections, rules or instructions.")
            if not any(part in kind for part in _WANTED):
                continue
            addresses = (word(part, "href") for part in (resource, *resource.iterfind("file")))
            name = ""
            with self._leaving_out(f"{manifest}, {quoted(word(resource, 'identifier'))}"):
                if "xmlv1" in kind:
                    raise InputError(OLD_QTI)
                name = resolved(manifest, next(filter(None, addresses), ""))
            if name and name not in self._resources:
                self._resources[name] = word(resource, "identifier")
                self._read(name, is_listed=True)

    def _add(self, name: str, root: Element) -> None:
        passages: list[str] = []
        setting = self._package.setting(name, passages)
        cells = {column: text for column, text in item_cells(root, setting).items() if text}
        identifier = word(root, "identifier")
        refuse(BankRow({"id": identifier, "key": cells["key"]}).problems)
        question = question_from_cells(cells, 0)
        assert question is not None
        # The text is escaped, so only its formulas and pictures can be at fault.
        columns = {key: [text] for key, text in cells.items() if "\\(" in text or "![" in text}
        images, problems = find_content([name], columns, self._package.image)
        refuse(problems)
        self.images |= images
        if title := " ".join(word(root, "title").split()):
            cells["title"] = title
        self._characters += sum(map(len, cells.values()))
        top = question.max_score
        self.items.append(_Item(name, identifier, cells, top, passages, setting.notes))
