"""Random banks with every kind of constraint, and a plain check that a test has kept them."""

import math
from collections import Counter

import numpy as np

import raschcat as rc


def tangled_bank(seed, size, testlets=0.3, enemies=0.3, pretest=0.1):
    rng, names = np.random.default_rng(seed), []
    while len(names) < size:
        names += [f"t{len(names)}"] * rng.integers(2, 5) if rng.random() < testlets else [""]
    names = names[:size]
    rivals = [
        str(other) if rng.random() < enemies and not (names[k] and names[k] == names[other]) else ""
        for k, other in enumerate(rng.integers(size, size=size))
    ]
    columns = {
        "content": rng.choice(list("abc"), size).tolist(),
        "testlet": names,
        "enemies": rivals,
        "seconds": list(map(str, rng.integers(20, 120, size))),
        "format": rng.choice(["short", "long"], size).tolist(),
    }
    status = np.where(rng.random(size) < pretest, "pretest", "active").tolist()
    bank = rc.Bank.from_difficulties(rng.uniform(-3, 3, size).round(1))
    return bank.replace(columns=columns, status=status)


def assert_kept(session, seen=()):
    bank, design, rows = session.bank, session.design, list(map(int, session.items))
    scored = [row for row in rows if bank.status[row] == "active"]
    assert len(set(rows)) == len(rows)
    assert not set(session.items) & set(seen)
    assert session.length == len(scored) <= design.max_items
    assert len(rows) - len(scored) <= design.pretest_items
    assert not [
        row for row in rows if bank.column("enemies")[row] in set(session.items) - {str(row)}
    ]
    testlet = bank.column("testlet")
    for name in {testlet[row] for row in rows} - {""}:
        places = [place for place, row in enumerate(rows) if testlet[row] == name]
        given = rows[places[0] : places[-1] + 1]
        assert (len(given), given) == (len(places), sorted(given))
        assert {row for row in np.flatnonzero(bank.usable) if testlet[row] == name} <= set(given)
    counts = Counter(bank.column("content")[row] for row in scored)
    for area, least in (design.content_min or {}).items():
        assert counts[area] >= least
    for area, most in (design.content_max or {}).items():
        assert counts[area] <= most
    if design.content and (design.length or not any(testlet)):
        for area in "abc":
            due = design.content.get(area, 0) * (design.length or len(scored))
            assert math.floor(due + 1e-9) <= counts[area] <= math.ceil(due - 1e-9)
    elif design.content and design.min_items == 1:
        sizes = Counter(
            pair for pair in zip(testlet, bank.column("content"), strict=True) if pair[0]
        )
        for area in "abc":
            assert abs(counts[area] - design.content.get(area, 0) * len(scored)) < max(
                sizes.values()
            )
