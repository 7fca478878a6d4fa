from collections import Counter

import pytest

from itembank.formats.qti.order import betray_keys, mixed
from tests.qti import choices, imported, item, package

OPTIONS = {f"option_{letter}": letter for letter in "abcd"}


def bank_of(count, more):
    asked = choices(more=more).replace('"d"', '"d" fixed="true"')
    return imported(
        package({f"q{k}": item(f"<p>Q{k}</p>", asked, name=f"q{k}") for k in range(count)})
    )[0]


@pytest.mark.parametrize(
    ("keys", "betrayed"),
    [("A", False), ("AA", True), ("DDD", True), ("BBB", True), ("ABCDA", False)],
)
def test_a_key_that_keeps_its_place_is_noticed(keys, betrayed):
    assert betray_keys([OPTIONS | {"key": key} for key in keys]) is betrayed


def test_keys_are_spread_and_still_name_the_same_words():
    plain, bank = bank_of(30, ""), bank_of(30, 'shuffle="true"')
    (letter,) = set(plain.column("key"))
    right = plain.column(f"option_{letter.lower()}")[0]
    for place, key in enumerate(bank.column("key")):
        assert bank.column(f"option_{key.lower()}")[place] == right
    assert max(Counter(bank.column("key")).values()) < 20
    assert bank.column("option_d") == plain.column("option_d")
    assert bank.column("key") == bank_of(30, 'shuffle="true"').column("key")


@pytest.mark.parametrize("prompt", "vwxyz")
def test_points_move_with_their_options(prompt):
    cells = OPTIONS | {"kind": "multiple", "prompt": prompt, "key": "A|B", "credit": "2|1|-3|-4"}
    new = mixed(cells)
    points = dict(zip(map(new.get, OPTIONS), new["credit"].split("|"), strict=True))
    assert points == {"a": "2", "b": "1", "c": "-3", "d": "-4"}
    assert {new[f"option_{key.lower()}"] for key in new["key"].split("|")} == {"a", "b"}


def test_options_that_refer_to_each_other_are_not_mixed():
    assert mixed(OPTIONS | {"prompt": "?", "key": "D", "option_d": "Both a and b"}) == {}
