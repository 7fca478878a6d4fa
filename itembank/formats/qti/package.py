"""The files of a package, and the pictures and passages that its items lead to."""

import base64
import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from cat.bank import Image
from cat.errors import InputError
from itembank.formats.banks.archive import MOST_UNPACKED
from itembank.formats.qti.body import Setting, markdown
from itembank.formats.qti.hidden import remove_hidden
from itembank.formats.qti.tree import parse, unfit
from itembank.formats.tables.cells import quoted
from itembank.formats.tables.grid import check_limit
from itembank.questions.content import FindImage
from itembank.questions.images import checked_image
from itembank.questions.markup import OUTSIDE, file_name

MANIFEST = "imsmanifest.xml"

_EMBEDDED = re.compile(r"data:image/[\w+.-]+;base64,")


class Package:
    """A zip, a folder or a lone file. `names` are where to look for items, and `read` gives bytes.

    `read` and `find` give None for a path at which the package has no file.
    """

    def __init__(
        self, names: Sequence[str], read: Callable[[str], bytes | None], find: FindImage
    ) -> None:
        self.names, self._read, self._find = names, read, find
        self._bytes = 0
        self._images: dict[str, Image | str] = {}
        self._passages: dict[str, tuple[str, list[str]] | str] = {}

    def xml(self, name: str) -> Element:
        """The root of one of the files."""
        if (data := self._read(name)) is None:
            unfit("The file is missing.")
        self.count(len(data))
        return parse(data)

    def count(self, size: int) -> None:
        """Limit all that is read, since one file can be asked for in many letter cases."""
        self._bytes += size
        check_limit(self._bytes, MOST_UNPACKED, "bytes unpacked")

    def image(self, name: str) -> Image | None:
        """A picture that some item has led to."""
        return image if isinstance(image := self._images.get(name), Image) else None

    def setting(self, name: str, passages: list[str]) -> Setting:
        """How to follow the addresses in an item's file. Its passages are added to the list."""
        notes: list[str] = []

        def passage(address: str) -> str:
            passages.append(path := resolved(name, address))
            if path not in self._passages:
                self._passages[path] = self._passage(path)
            if isinstance(found := self._passages[path], str):
                unfit(f"Its passage {quoted(path)} cannot be shown. {found}")
            self.count(len(found[0]))
            notes.extend(found[1])
            return found[0]

        return Setting(partial(self._picture, name), passage, notes)

    def _passage(self, path: str) -> tuple[str, list[str]] | str:
        """A passage's Markdown and notes, or else what is wrong with it."""
        setting = Setting(partial(self._picture, path), lambda _: unfit("It includes another."))
        try:
            root = self.xml(path)
            whole = Element("div")
            whole[:] = root.findall("stimulusbody") or [root]
            remove_hidden(whole)
            if any(part.tag.endswith("interaction") for part in whole.iter()):
                unfit("It has an interaction.")
            return markdown(whole, setting), list(dict.fromkeys(setting.notes))
        except InputError as error:
            return error.problems[0].message

    def _picture(self, file: str, address: str) -> str:
        if embedded := _EMBEDDED.match(address):
            try:
                image = checked_image(base64.b64decode(address[embedded.end() :]))
            except ValueError:
                unfit("A picture within it is damaged or refused.")
            name = f"embedded/{image.digest[:16]}.{image.media_type[6:].removesuffix('+xml')}"
            self._images[name] = image
            return name
        if (name := resolved(file, address)) not in self._images:
            try:
                found = self._find(name)
                self.count(len(found.data) if found else 0)
                self._images[name] = found or "is missing."
            except InputError as error:
                self._images[name] = f"is refused. {error.problems[0].message}"
        if isinstance(fault := self._images[name], str):
            unfit(f"The picture {quoted(name)} {fault}")
        return name


def resolved(file: str, address: str) -> str:
    """The path, from the top of the package, that an address in one of its files means."""
    path = file_name(posixpath.join(posixpath.dirname(file), unquote(address)))
    if OUTSIDE.match(path) or re.match(r"[a-zA-Z][\w+.-]*:|[/\\]", address) or "\0" in path:
        remedy = "Import the whole package, with the file in it."
        unfit(f"The address {quoted(address)} leads outside the package.", remedy)
    return path
