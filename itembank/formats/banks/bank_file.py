"""Bank files, and the records that stand for their rows."""

import math
import posixpath
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Unpack

import numpy as np

from cat.arrays import Floats
from cat.bank import MOST_ITEMS, Bank, Image, Status
from cat.errors import InputError, Problem, refuse, suggest
from itembank.formats.banks import bank_columns
from itembank.formats.banks.archive import TABLES, Archive, Folder, is_archive, zip_chunks
from itembank.formats.banks.bank_columns import KNOWN, MEASURES, STEP_ERRORS, STEPS, TELLING, TEXTS
from itembank.formats.banks.bank_row import BankRow, model_of
from itembank.formats.banks.source import BANK_LIMITS, Answers, Items, Source
from itembank.formats.banks.typed_answers import infer_kinds
from itembank.formats.banks.workbook_questions import read_as_displayed
from itembank.formats.foreign.layout import HEADINGS, has_our_header
from itembank.formats.foreign.reading import read_item_table
from itembank.formats.qti.reading import read_qti
from itembank.formats.tables.cells import cell_text, quoted
from itembank.formats.tables.grid import check_limit, read_file
from itembank.formats.tables.table import Table, TableFile, csv_lines, naming, table_in, write_table
from itembank.formats.tables.writing import replacing
from itembank.formats.winsteps.item_file import read_winsteps
from itembank.questions.content import FindImage, find_content, with_images

# Tried in order. Each gives None, at a glance, for a file that is not of its format.
_FOREIGN: list[Callable[[Source], Bank | Items | None]] = [read_qti, read_winsteps]
_HEADERS = KNOWN | set(TELLING)


def read_bank(path: str | Path, **answers: Unpack[Answers]) -> Bank:
    """The bank in a file of ours or another tool's, its measures, questions and pictures checked.

    `answers` settle what another tool's file leaves open, as the options of `raschcat convert` do.
    """
    with naming(str(path)):
        data = b"" if Path(path).is_dir() else read_file(Path(path))
    return _read(Source(data, str(path), Folder(Path(path).parent).image, answers, Path(path)))


def parse_bank(data: bytes, name: str, find: FindImage = lambda _: None) -> Bank:
    """The bank in an uploaded file. Pictures that are not in the file are for `find`."""
    return _read(Source(data, name, find, {}))


def _read(source: Source) -> Bank:
    with naming(source.name):
        if is_archive(source.data):
            source = replace(source, archive=Archive(source.data))
        for reader in _FOREIGN:
            if (found := reader(source)) is not None:
                return found if isinstance(found, Bank) else _from_items(found)
        if archive := source.archive:
            inner = _bank_file_in(archive)
            if not inner.lower().endswith(".xlsx"):
                BANK_LIMITS.check_lines(archive.chunks(inner))
            elsewhere = None if source.path else source.find
            find = partial(_image_in, archive, posixpath.dirname(inner), elsewhere)
            source = Source(archive.read(inner), f"{source.name} ({inner})", find, source.answers)
    return _read_table(source)


def _image_in(
    archive: Archive, folder: str, elsewhere: FindImage | None, path: str
) -> Image | None:
    return archive.image(folder, path) or (elsewhere(path) if elsewhere else None)


def _read_table(source: Source) -> Bank:
    """Our own table, or one from R or catsim. Its header says which, once and for all."""
    with naming(source.name):
        file = TableFile(source.data, BANK_LIMITS)
        is_ours = any(map(has_our_header, file.first_rows(_HEADERS | HEADINGS)))
        if not is_ours and (items := read_item_table(source, file)) is not None:
            return _from_items(items)
        table = table_in(file.grid(_HEADERS, telling=TELLING), source.name, _HEADERS)
        del file  # Its text would otherwise be held while the rows are checked.
        bank = _from_table(table, source.find)
        refuse(
            Problem(
                "Our own bank file leaves nothing open.",
                "Leave the option out.",
                key,
                code="not_applicable",
            )
            for key in source.answers
        )
        return bank


def write_bank(bank: Bank, path: str | Path) -> None:
    """Write a bank as a zip or xlsx if the name ends so, and otherwise as CSV.

    Only a zip holds pictures, so any other file must have them beside it already.
    """
    with naming(str(path)):
        if Path(path).suffix.lower() == ".zip":
            chunks = zipped_bank(bank)
            with replacing(path) as file:
                file.writelines(chunks)
            return
        beside = Folder(Path(path).parent)
        for name, image in with_images(bank, bank.images.get).images.items():
            if beside.image(name) != image:
                message = f"This file would lose the bank's pictures, such as {quoted(name)}."
                remedy = "Give it a name that ends in .zip."
                raise InputError(Problem(message, remedy, code="unsupported_format"))
    write_table(path, *bank_table(bank))


def zipped_bank(bank: Bank) -> Iterator[bytes]:
    """A bank and its pictures, as the chunks of a zip."""
    images = with_images(bank, bank.images.get).images
    return bank_zip(bank_bytes(bank), images.items())


def bank_bytes(bank: Bank) -> bytes:
    """A bank's CSV file."""
    return "".join(csv_lines(*bank_table(bank))).encode()


def bank_zip(table: bytes, images: Iterable[tuple[str, Image]]) -> Iterator[bytes]:
    """The chunks of a zip of a bank's CSV file and these pictures."""
    pictures = ((name, image.data) for name, image in images)
    return zip_chunks(chain([("bank.csv", table)], pictures))


def bank_table(bank: Bank) -> tuple[list[str], Iterator[list[str | float | None]]]:
    """The header and rows of a bank's file."""
    rows = list(_rows(bank))
    headers = bank_headers([*bank.columns, *set().union(*rows)])
    return headers, ([row.get(name) for name in headers] for row in rows)


def bank_headers(used: Collection[str]) -> list[str]:
    """The header of a file that has these columns: ours first, then attributes in their order."""
    wanted = {"difficulty", *used, *bank_columns.kept_beside(used)}
    return [name for name in dict.fromkeys((*MEASURES, *TEXTS, *used)) if name in wanted]


def bank_records(bank: Bank) -> list[dict[str, str]]:
    """Each item's filled cells, by sorted name. An item's record depends on no other item."""
    return [{name: cell_text(row[name]) for name in sorted(row)} for row in _rows(bank)]


def bank_from_records(
    records: Iterable[Mapping[str, str]], images: Mapping[str, Image] | None = None
) -> Bank:
    """The bank that `bank_records` describes."""
    rows = list(map(dict, records))
    places = [f"row {row}" for row in range(1, len(rows) + 1)]
    return _from_items(Items(rows, places, images))


def bank_from_checked(records: Iterable[Mapping[str, str]], images: Mapping[str, Image]) -> Bank:
    """The bank of records that were checked before they were stored.

    No object is kept for a row, so that garbage collection does not stall a server's threads.
    `images` is read once the last record has been.
    """
    ids: list[str] = []
    status, counts = [], array("q")
    steps, step_se, se, slopes, floors = (array("d") for _ in range(5))
    columns: dict[str, list[str]] = {}
    measures = frozenset(MEASURES)
    for record in records:
        row = BankRow(record, checked=True)
        for name in row.cells:
            if name not in columns and name not in measures:
                columns[name] = [""] * len(ids)
        for name, texts in columns.items():
            texts.append(row.cells.get(name, ""))
        ids.append(row.id)
        status.append(_status(row))
        counts.append(len(row.steps))
        steps.extend(row.steps)
        step_se.extend(row.step_se)
        se.append(row.se)
        slopes.append(row.discrimination)
        floors.append(row.guessing)
    return Bank(
        ids,
        _padded(steps, counts),
        se=se,
        step_se=_padded(step_se, counts),
        status=status,
        discrimination=slopes,
        guessing=floors,
        columns=columns,
        images=images,
    )


def _from_items(items: Items) -> Bank:
    check_limit(len(items.records), MOST_ITEMS, "items")
    rows = [BankRow(record) for record in items.records]
    names = dict.fromkeys(name for row in rows for name in row.cells)
    return _bank(rows, names, items.places, (), items.images)


def _rows(bank: Bank) -> Iterator[dict[str, str | float]]:
    for row, item in enumerate(bank.ids):
        top = int(bank.max_score[row])
        status = bank.status[row]
        if not top and status is Status.ACTIVE:
            status = Status.UNANSWERED
        cells: dict[str, str | float] = {name: texts[row] for name, texts in bank.columns.items()}
        cells |= {"id": item, "status": status.value, "se": float(bank.se[row])}
        steps = bank.steps[row, :top].tolist()
        if top:
            cells["difficulty"] = math.fsum(steps) / top
        if top > 1:
            cells.update(zip(STEPS, steps, strict=False))
            cells.update(zip(STEP_ERRORS, bank.step_se[row, :top].tolist(), strict=False))
        slope, floor = float(bank.discrimination[row]), float(bank.guessing[row])
        if (model := model_of(slope, floor, top)) != "rasch":
            cells |= {"model": model, "discrimination": slope, "guessing": floor}
        yield {name: value for name, value in cells.items() if value == value and value != ""}


def _bank_file_in(archive: Archive) -> str:
    """The table nearest the top of a zip. Of several, it is the one that is named "bank"."""
    tables = [name for name in archive.names if name.lower().endswith(TABLES)]
    if not tables:
        message = "The zip holds no bank file."
        raise InputError(Problem(message, "Add it, as CSV, TSV or xlsx.", code="wrong_file"))
    top = min(name.count("/") for name in tables)
    tables = [name for name in tables if name.count("/") == top]
    named = [name for name in tables if Path(name).stem.lower() == "bank"] or tables
    if len(named) > 1:
        message = f"Either {quoted(named[0])} or {quoted(named[1])} could be the bank file."
        remedy = 'Keep one, or name just one of them "bank".'
        raise InputError(Problem(message, remedy, code="ambiguous_input"))
    return named[0]


def _from_table(table: Table, find: FindImage) -> Bank:
    with naming(table.source):
        check_limit(len(table), MOST_ITEMS, "items")
        headers = bank_columns.our_headers(table.headers)
        names = [bank_columns.bank_name(header) for header in headers]
        if not names[0] and "id" not in names:
            names[0] = headers[0] = "id"
        problems = list(bank_columns.header_problems(headers))
        if "id" not in names:
            refuse(problems)
        columns = {name: table.column(column) for column, name in enumerate(names) if name}
        problems += read_as_displayed(table, names, columns)
        if "question" in table.names and "prompt" not in table.names and "key" in columns:
            infer_kinds(columns)
        rows = [
            BankRow(dict(zip(columns, cells, strict=True)), table.dates)
            for cells in zip(*columns.values(), strict=True)
        ]
        places = [table.place(row) for row in range(len(table))]
        images, unfit = find_content(columns["id"], columns, find, places)
        return _bank(rows, columns, places, [*problems, *unfit], images)


def _bank(
    rows: Sequence[BankRow],
    names: Collection[str],
    places: Sequence[str],
    earlier: Sequence[Problem] = (),
    images: Mapping[str, Image] | None = None,
) -> Bank:
    """Build the bank, or refuse with the problems of its header, its rows and its whole."""
    ids = _checked_ids(rows, places)
    _check_gaps(rows)
    _check_enemies(rows)
    problems = [*earlier]
    if not any(name in names for name in ("difficulty", "step1", "prompt", "status")):
        remedy = 'Add a "difficulty" column, or a "prompt" column for a bank not yet calibrated.'
        message = "The bank has neither measures nor questions."
        problems.append(Problem(message, remedy, "header", code="no_measure"))
    problems += [
        replace(problem, place=f"{place}, {problem.place}")
        for row, place in zip(rows, places, strict=True)
        for problem in row.problems
    ]
    counts = [len(row.steps) for row in rows]
    try:
        bank = Bank(
            ids,
            _padded([step for row in rows for step in row.steps], counts),
            se=[row.se for row in rows],
            step_se=_padded([se for row in rows for se in row.step_se], counts),
            status=[_status(row) for row in rows],
            discrimination=[row.discrimination for row in rows],
            guessing=[row.guessing for row in rows],
            columns={
                name: [row.cells.get(name, "") for row in rows]
                for name in names
                if name not in MEASURES
            },
            images=images,
            places=places,
        )
    except InputError as error:
        raise InputError([*problems, *error.problems]) from None
    refuse(problems)
    return bank


def _padded(values: Sequence[float], counts: Sequence[int]) -> Floats:
    """Values laid end to end, as a row for each item that is filled out with NaN."""
    lengths = np.asarray(counts, np.int64)
    table = np.full((len(lengths), lengths.max(initial=1)), np.nan)
    table[np.arange(table.shape[1]) < lengths[:, None]] = values
    return table


def _status(row: BankRow) -> str:
    if row.status in (None, Status.ACTIVE):
        return Status.ACTIVE if row.steps else Status.UNANSWERED
    return row.status


def _checked_ids(rows: Sequence[BankRow], places: Sequence[str]) -> list[str]:
    """The ids, with a stand-in for each bad one so that `Bank` does not report it again."""
    first: dict[str, str] = {}
    for row, place in zip(rows, places, strict=True):
        if not row.id:
            message = "The id is blank."
            row.fault("id", message, "Name the item, or delete the row.", code="invalid_id")
        elif row.id in first:
            message = f"{quoted(row.id)} is already on {first[row.id]}."
            row.fault("id", message, "Give each item its own id.", code="duplicate_id")
        first[row.id if row.id and row.id not in first else f"\0{place}"] = place
    return list(first)


def _check_gaps(rows: Sequence[BankRow]) -> None:
    """Report items meant for use that lack the measure or the question that others have."""
    any_measure = any(row.steps for row in rows)
    in_use = [row for row in rows if row.status in (None, Status.ACTIVE)]
    any_question = any("prompt" in row.cells for row in in_use if row.steps)
    for row in in_use:
        asks = "prompt" in row.cells
        is_new_question = asks and row.status is None
        if any_measure and not row.steps and not is_new_question:
            remedy = 'Give its difficulty, or set its status to "pretest" or "unanswered".'
            message = "The item is active but has no measure."
            row.fault("difficulty", message, remedy, code="no_measure")
        elif any_question and not asks:
            remedy = 'Write its question, or set its status to "retired".'
            message = "The item has no question, though others do."
            row.fault("prompt", message, remedy, code="missing_question")


def _check_enemies(rows: Sequence[BankRow]) -> None:
    ids, hinted = dict.fromkeys(row.id for row in rows), False
    for row in rows:
        for name in map(str.strip, row.cells.get("enemies", "").split("|")):
            if name and name not in ids:
                # A search for the nearest id reads them all, so only the first fault gets one.
                hint, hinted = "" if hinted else f"{suggest(name, ids)} ", True
                remedy = f"{hint}List ids with | between them."
                message = f"{quoted(name)} is not an item of this bank."
                row.fault("enemies", message, remedy, code="unknown_item")
