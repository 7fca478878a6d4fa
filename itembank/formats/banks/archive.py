"""Zips as people make them, and folders, as places to find files in. Nothing is ever unpacked."""

import io
import posixpath
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from cat.bank import Image
from cat.errors import InputError, Problem
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.grid import check_limit, read_file
from itembank.questions.images import check_image_size, checked_image
from itembank.questions.markup import file_name

MOST_FILES = 100_000
MOST_UNPACKED = 512 * 2**20
TABLES = (".csv", ".tsv", ".xlsx")

_ENTRY = b"PK\x01\x02"
_OF_A_WORKBOOK = (b"xl/workbook.", b"[Content_Types].xml", b"mimetypeapplication/")
_UTF8_FLAG = 0x800
_CHUNK = 2**20
_COMPRESSED = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_ZIP_AGAIN = "Zip the folder again, in the usual way and with no password."


def is_archive(data: bytes) -> bool:
    """Whether this is a zip of files. A workbook is a zip too, and may be one of the files."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    check_limit(data.count(_ENTRY), MOST_FILES, "files in it")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {"xl/workbook.xml", "[Content_Types].xml"}.isdisjoint(archive.namelist())
    except _DAMAGE:
        return not any(mark in data for mark in _OF_A_WORKBOOK)


class Names:
    """The names of some files, among which a path is looked up as it would be in a zip."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike = defaultdict(list)
        for name in names:
            self._alike[name.casefold()].append(name)

    def find(self, path: str) -> str | None:
        """The name of the file that a path means, in whatever letter case."""
        path = file_name(path)
        return _meant(path, self._alike.get(path.casefold(), ()))


class Archive:
    """The files of a zip by their `names`, less what an operating system has added."""

    def __init__(self, data: bytes) -> None:
        check_limit(data.count(_ENTRY), MOST_FILES, "files in it")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE:
            message = "The zip is damaged."
            raise InputError(Problem(message, _ZIP_AGAIN, code="damaged_file")) from None
        entries = self._zip.infolist()
        # Pictures hardly shrink, so a zip of many is large itself, and no danger.
        growth = sum(entry.file_size for entry in entries) - len(data)
        check_limit(growth, MOST_UNPACKED, "bytes unpacked, on top of its own size")
        self.names: dict[str, zipfile.ZipInfo] = {}
        for entry in entries:
            name = _name_of(entry)
            if name.startswith(("/", "../")) and not entry.is_dir():
                message = f"The path {quoted(name)} leaves the zip."
                raise InputError(Problem(message, _ZIP_AGAIN, code="unsafe_path"))
            if entry.filename.endswith(("/", "\\")) or _is_clutter(name):
                continue
            if self.names.setdefault(name, entry).CRC != entry.CRC:
                message = f"The zip holds {quoted(name)} twice."
                raise InputError(Problem(message, _ZIP_AGAIN, code="duplicate_value"))
        self.find = Names(self.names).find

    def read(self, name: str) -> bytes:
        """One of `names`. No more is unpacked than the size that the zip states."""
        with self._open(name) as file:
            return file.read(self.names[name].file_size + 1)

    def chunks(self, name: str) -> Iterator[bytes]:
        """One of `names`, a piece at a time."""
        with self._open(name) as file:
            yield from iter(partial(file.read, _CHUNK), b"")

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        entry = self.names[name]
        if entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with suppress(*_DAMAGE), self._zip.open(entry) as file:
                yield file
                return
        message = f"{quoted(name)} is damaged, locked or packed in an unusual way."
        raise InputError(Problem(message, _ZIP_AGAIN, code="damaged_file"))

    def file(self, path: str) -> bytes | None:
        """The file at a path, if there is one."""
        return None if (name := self.find(path)) is None else self.read(name)

    def image(self, folder: str, path: str) -> Image | None:
        """The checked picture at a path from a folder of the zip, if there is one."""
        if (name := self.find(posixpath.join(folder, path))) is None:
            return None
        check_image_size(self.names[name].file_size)
        return checked_image(self.read(name))


class Folder:
    """A folder on the disk, whose files are found as they would be once it was zipped."""

    def __init__(self, path: Path) -> None:
        self._root = path.resolve()
        self._listings: dict[Path, dict[str, dict[str, Path]]] = {}

    def names(self, suffix: str) -> list[str]:
        """The paths, in order, of the files at any depth whose names end so."""
        paths = list(islice(self._root.rglob("*"), MOST_FILES + 1))
        check_limit(len(paths), MOST_FILES, "files in it")
        names = (file_name(path.relative_to(self._root).as_posix()) for path in paths)
        return sorted(n for n in names if n.lower().endswith(suffix) and not _is_clutter(n))

    def file(self, path: str) -> bytes | None:
        """The file at a path, if there is one within the folder."""
        if (found := self._find(path)) is None:
            return None
        check_limit(found.stat().st_size, MOST_UNPACKED, "bytes")
        return read_file(found)

    def image(self, path: str) -> Image | None:
        """The checked picture at a path, if there is one within the folder."""
        if (found := self._find(path)) is None:
            return None
        check_image_size(found.stat().st_size)
        return checked_image(read_file(found))

    def _find(self, path: str) -> Path | None:
        found = self._root
        for part in path.split("/"):
            alike = self._listing(found).get(part.casefold(), {})
            if (name := _meant(part, alike)) is None:
                return None
            found = alike[name]
        return found if found.is_file() and found.resolve().is_relative_to(self._root) else None

    def _listing(self, folder: Path) -> dict[str, dict[str, Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(dict)
            with suppress(OSError):
                for path in folder.iterdir():
                    name = file_name(path.name)
                    listing[name.casefold()][name] = path
        return self._listings[folder]


def zip_chunks(files: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """A zip, a file at a time. The same files always give the same bytes."""
    with zipfile.ZipFile(outlet := _Outlet(), "w") as archive:
        for name, data in files:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            is_compressed = name.lower().endswith(_COMPRESSED)
            archive.writestr(
                entry, data, zipfile.ZIP_STORED if is_compressed else zipfile.ZIP_DEFLATED
            )
            yield outlet.take()
    yield outlet.take()


class _Outlet(io.BytesIO):
    """Holds the bytes that were written since they were last taken."""

    _taken = 0

    def tell(self) -> int:
        return self._taken + super().tell()

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        return self._taken + super().seek(position - self._taken, whence)

    def take(self) -> bytes:
        data = self.getvalue()
        self._taken += len(data)
        self.truncate(super().seek(0))
        return data


def _name_of(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    if not entry.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return file_name(entry.filename.encode("cp437").decode())
    return file_name(entry.filename)


def _is_clutter(name: str) -> bool:
    return any(part.startswith(("__MACOSX", "._", "~$", ".~")) for part in name.split("/"))


def _meant(name: str, alike: Iterable[str]) -> str | None:
    names = set(alike)
    if len(names) > 1 and name not in names:
        message = "Several files have this name, in different letter cases."
        remedy = "Spell it as the one that you mean."
        raise InputError(Problem(message, remedy, code="ambiguous_input"))
    return name if name in names else next(iter(names), None)
