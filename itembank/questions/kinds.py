"""The kinds of question that are answered by choosing among options."""

import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from math import lcm
from string import ascii_uppercase

from itembank.formats.banks.bank_columns import OPTIONS
from itembank.formats.codes import parse_codes
from itembank.formats.tables.cells import quoted
from itembank.questions.base import Cells, Option, Question, Stored, categories, credit_of, fault
from itembank.questions.shuffling import Order, order_of

DONT_KNOW = "I don't know"

_MOST_TOTALS = 10_000


class Lettered(Question):
    """A question with options, which a response names by their letters."""

    _offers_dont_know = False

    def __init__(self, cells: Cells, steps: int) -> None:
        texts = [cells[name] for name in OPTIONS if name in cells]
        if blank := next((n for n in OPTIONS[: max(len(texts), 2)] if n not in cells), None):
            remedy = "Give at least two options, from option_a on, with no gap."
            typed = ' For a typed answer, add a "kind" column, or fill it in: "number" or "text".'
            fault(blank, "The option is blank.", remedy if texts else remedy + typed)
        self.options = tuple(map(Option, ascii_uppercase, texts))
        super().__init__(cells, steps)

    def shuffled(self, seed: str) -> Sequence[Option]:
        movable = self.order.movable
        drawn = sorted(movable, key=lambda k: hashlib.sha256(f"{k} {seed}".encode()).digest())
        moved = dict(zip(movable, drawn, strict=True))
        return [self.options[moved.get(place, place)] for place in range(len(self.options))]

    def _read_order(self, cells: Cells) -> None:
        self._pinning = cells.get("pinned", "").lower()
        self._pinned = () if self._pinning in ("all", "none") else self._named(cells, "pinned")

    @cached_property
    def order(self) -> Order:
        """What a shuffle may move. "I don't know" stays last, and `pinned` has the last word."""
        count = len(self.options) - self._offers_dont_know
        if self._pinning in ("all", "none"):
            return Order([*range(count)] if self._pinning == "none" else [])
        texts = [option.markdown for option in self.options[:count]]
        return order_of(self.prompt, texts, self._pinned)

    def _find(self, letter: object) -> int | None:
        ids = [option.id for option in self.options]
        wanted = letter.strip().upper() if isinstance(letter, str) else None
        return ids.index(wanted) if wanted in ids else None

    def _chosen(self, letter: object) -> int:
        if (place := self._find(letter)) is None:
            message = "The response is not one of the options."
            fault("response", message, f"Send one of: {self._letters()}.")
        return place

    def _letters(self) -> str:
        return ", ".join(option.id for option in self.options)

    def _named(self, cells: Cells, column: str) -> frozenset[int]:
        """The options that a cell lists, as `A|C`, `a, c` or `AC`."""
        letters = re.sub(r"[\s|,;+]", "", cells.get(column, ""))
        places = frozenset(place for place in map(self._find, letters) if place is not None)
        if len(places) < len(letters):
            message = f"{quoted(cells[column])} is not an option's letter, or a list of them."
            fault(column, message, f"Choose from {self._letters()}, and name none twice.")
        return places

    def _followed(self, asked: Option) -> str | None:
        """An option is followed by its words if they have moved, and otherwise by its letter."""
        same = [option.id for option in self.options if option.markdown == asked.markdown]
        letter = same[0] if same and asked.id not in same else asked.id
        return None if self._find(letter) is None else letter

    def _refuse_twins(self, worth: Sequence[object]) -> None:
        first: dict[str, int] = {}
        for place, option in enumerate(self.options):
            if worth[twin := first.setdefault(option.markdown, place)] != worth[place]:
                pair = f"{self.options[twin].id} and {option.id}"
                fault("key", f"Options {pair} are the same, but score apart.", "Make them differ.")


class Single(Lettered):
    """One option is chosen, and each has its score."""

    _scores: Sequence[int]

    def stored(self, response: object, shown: Sequence[Option], language: str | None) -> Stored:
        return shown[self.read(response)].id

    def read(self, response: object) -> int:
        return self._chosen(response)

    def score(self, response: object) -> int:
        return self._scores[self.read(response)]

    def rescore(self, response: object, asked: Question) -> int | None:
        if not isinstance(asked, Single):
            return None
        letter = self._followed(asked.options[asked.read(response)])
        return None if letter is None else self.score(letter)


class Choice(Single):
    """The right option scores 1, or with `judgment` 2, where admitting ignorance scores 1."""

    kind = "choice"
    scorings = ("judgment",)
    unused = ("most_choices",)

    def _build(self, cells: Cells, steps: int) -> int:
        right = self._named(cells, "key")
        if "credit" in cells:
            self._scores = self._credited(cells, right)
        elif len(right) == 1:
            self._scores = [int(place in right) for place in range(len(self.options))]
        elif right:
            remedy = 'Set the kind to "multiple" or, to accept any one, give a credit as in 1|0|1.'
            fault("key", "A choice question has one right option.", remedy)
        else:
            remedy = f'Give the right one of {self._letters()}, or set the kind to "rating".'
            fault("key", "It is blank.", remedy)
        self._refuse_twins(self._scores)
        if self.scoring:
            self._offer_dont_know(cells.get("dont_know", DONT_KNOW))
        return max(self._scores)

    def _credited(self, cells: Cells, right: frozenset[int]) -> list[int]:
        points = credit_of(cells, len(self.options), "options")
        if any(points[place] < max(points) for place in right):
            fault("key", "The key is not the option with most credit.", "Correct one or the other.")
        ranks = categories(point - min(points) for point in points)
        return [ranks[point - min(points)] for point in points]

    def _offer_dont_know(self, words: str) -> None:
        """The option comes last and stays there. An author may have written it in already."""
        if max(self._scores) > 1:
            fault("credit", "Judgment scoring needs options that are right or wrong.", "Clear it.")
        count = len(self.options)
        if _letters_of(self.options[-1].markdown) == _letters_of(words) and not self._scores[-1]:
            count -= 1
        elif count == len(OPTIONS):
            fault("scoring", f"No letter is left for {quoted(words)}.", "Remove an option.")
        self.options = (*self.options[:count], Option(ascii_uppercase[count], words))
        self._scores = [*(2 * score for score in self._scores[:count]), 1]
        self._offers_dont_know = True


class Rating(Single):
    """The options score 0, 1, … in order, or stand for the item's `codes`, lowest first."""

    kind = "rating"
    unused = ("key", "credit", "most_choices")

    def _build(self, cells: Cells, steps: int) -> int:
        codes, count = parse_codes(cells.get("codes", "")), len(self.options)
        if codes and len(codes) != count:
            message = f"There are {count} options but {len(codes)} codes."
            fault("codes", message, "Give each option a code, as in 1|2+3|4.")
        if not codes and steps and count != steps + 1:
            message = f"There are {count} options, but the item scores 0 to {steps}."
            fault("codes", message, f"Give {steps + 1} options, or their codes, as in 1|2+3|4.")
        self._scores = [codes[code] for code in sorted(codes)] or range(count)
        self._pinning = "all"
        return max(self._scores)


class Multiple(Lettered):
    """Any options are ticked. Ticking them all scores 0, unless all are right.

    The share of the right options that are ticked, less the share of the wrong ones, is scaled to
    the top score and rounded down. With `credit`, the options' own points are summed instead.
    """

    kind = "multiple"
    scorings = ("all_or_nothing",)

    def stored(self, response: object, shown: Sequence[Option], language: str | None) -> Stored:
        return sorted(shown[place].id for place in self.read(response))

    def read(self, response: object) -> frozenset[int]:
        if not isinstance(response, list) or len(response) > len(OPTIONS):
            remedy = f"Send a list of any of: {self._letters()}."
            fault("response", "The response is not a list of options.", remedy)
        if len(ticked := frozenset(map(self._chosen, response))) > self._most:
            fault("response", "Too many options are ticked.", f"Choose at most {self._most}.")
        return ticked

    def score(self, response: object) -> int:
        return self._score_of[sum(self._points[place] for place in self.read(response))]

    def rescore(self, response: object, asked: Question) -> int | None:
        if not isinstance(asked, Multiple):
            return None
        letters = [self._followed(asked.options[place]) for place in asked.read(response)]
        return None if None in letters or len(letters) > self._most else self.score(letters)

    def _build(self, cells: Cells, steps: int) -> int:
        right, count = self._named(cells, "key"), len(self.options)
        # Points may name more options than can be ticked, as in "any two of these three".
        least = 1 if "credit" in cells else max(len(right), 1)
        if (most := cells.get("most_choices", str(count))) not in map(str, range(least, count + 1)):
            remedy = f"Give a whole number from {least} to {count}, or a blank."
            fault("most_choices", f"{quoted(most)} is no limit for these options.", remedy)
        self._most = int(most)
        self.most_choices = self._most if self._most < count else None
        if "credit" in cells:
            self._points = self._credited(cells, right)
            self._score_of = categories(self._totals())
        elif steps == 1 < len(right) and "scoring" not in cells:
            # Implied by the measure alone, it would turn to partial credit once that was cleared.
            message = f"There are {len(right)} right options, but the item's measure is for 0 or 1."
            remedy = 'Set the scoring to "all_or_nothing", or give a step for each right option.'
            fault("scoring", message, remedy)
        elif right:
            # In whole numbers: the right options together are worth `full`, as the wrong ones cost.
            each = max(count - len(right), 1)
            self._points = [each if place in right else -len(right) for place in range(count)]
            top, full = 1 if self.scoring else steps or len(right), each * len(right)
            self._score_of = {total: max(top * total // full, 0) for total in self._totals()}
            if len(set(self._score_of.values())) <= top:
                message = f"These options cannot earn every score from 0 to {top}."
                fault("key", message, f"Give the item at most {len(right)} steps.")
        else:
            fault("key", "It is blank.", "List the right options, as in A|C.")
        self._refuse_twins(self._points)
        return max(self._score_of.values())

    def _credited(self, cells: Cells, right: frozenset[int]) -> list[int]:
        points = credit_of(cells, len(self.options), "options")
        if self.scoring:
            fault("credit", "All-or-nothing scoring gives no partial credit.", "Clear the cell.")
        if right and right != {place for place, point in enumerate(points) if point > 0}:
            fault("key", "The key is not the options with credit.", "Correct one or the other.")
        if self._most == len(points) and sum(points) > 0 >= min(points):
            remedy = "Give the wrong options negative points that cancel the rest, as in 2|1|-3."
            fault("credit", "Ticking every option would earn credit.", remedy)
        unit = lcm(*(point.denominator for point in points))
        return [int(point * unit) for point in points]

    def _totals(self) -> set[int]:
        """Every sum of points that some ticks earn."""
        fewest = {0: 0}
        for point in self._points:
            for total, ticks in list(fewest.items()):
                if ticks < fewest.get(total + point, self._most + 1) - 1:
                    fewest[total + point] = ticks + 1
            if len(fewest) > _MOST_TOTALS:
                fault("credit", "The points add up in too many ways.", "Use small whole numbers.")
        return set(fewest)


def _letters_of(words: str) -> list[str]:
    return re.findall(r"\w", words.casefold())
