import gc
import tracemalloc
import weakref

from hypothesis import given
from hypothesis import strategies as st

from server.operations import store as stores
from server.operations.cache import Cache
from server.operations.store import Store
from server.running.background import Preloader
from tests.server.support import DESIGN, QUIZ, another_worker, every


class Value:
    def __init__(self, key):
        self.parts = {("own", key): 1 + key % 3, ("shared", key % 4): 5}


@given(st.lists(st.integers(0, 11), max_size=40), st.integers(0, 40))
def test_what_is_kept_fits_and_is_what_was_used_last(keys, limit):
    cache, order = Cache(limit, lambda value: value.parts.items()), []
    for key in keys:
        assert cache.get(key, lambda key=key: Value(key)).parts == Value(key).parts
        order = [key, *(other for other in order if other != key)]
        while len(order) > 1 and sum(parts_of(order).values()) > limit:
            order.pop()
    assert {key for key in range(12) if cache.find(key)} == set(order)
    assert cache.nbytes == sum(parts_of(order).values())


def parts_of(keys):
    return {part: size for key in keys for part, size in Value(key).parts.items()}


def test_more_tests_than_fit_are_served_and_the_rest_are_freed(api):
    store, _ = api.app.extensions["raschcat"]
    store.cache.max_bytes = 1
    api.upload("other", QUIZ)
    api("PUT", "tests/other", {"bank": "other", "design": DESIGN})
    sessions = [api.start(test=test) for test in ("quiz", "other")]
    first = weakref.ref(store.edition(1))
    for position in range(1, 6):
        for session in sessions:
            assert api.answer(session, position, response="B").json["answered"] == position
    store.edition(2)
    gc.collect()
    assert first() is None


def test_a_hundred_tests_on_a_bank_load_it_once_and_a_list_loads_none(api, tmp_path, monkeypatch):
    (quiz,) = api.database.rows(stores.test_versions.select())
    copies = [quiz._asdict() | {"id": 2 + k, "name": f"t{k}"} for k in range(100)]
    for k, copy in enumerate(copies):
        copy["design"] = quiz.design | {"start": k / 100}
    api.database.write(lambda db: db.execute(stores.test_versions.insert(), copies))
    built, load_bank, edition = [], stores.load_bank, stores.Edition.__init__
    monkeypatch.setattr(stores, "load_bank", lambda *a: built.append("bank") or load_bank(*a))
    monkeypatch.setattr(stores.Edition, "__init__", lambda *a: built.append("test") or edition(*a))
    for session in [api.start(test=f"t{k}") for k in range(100)]:
        assert api.answer(session, 1, response="B").status_code == 200
    with another_worker(api, tmp_path) as other:
        assert len(every(other, "sessions")) == 100
    assert sorted(built) == ["bank"] + ["test"] * 100


def test_the_size_of_a_test_is_near_what_it_takes(api):
    rows = (f"q{k},{k / 500 - 2},What is **{k}** and one more?,{k},{k + 1},B" for k in range(2000))
    api.upload("wide", "\n".join(["id,difficulty,prompt,option_a,option_b,key", *rows]))
    api("PUT", "tests/wide", {"bank": "wide", "design": DESIGN})
    api.start(test="wide")  # Libraries load on first use.
    store = Store(api.database)
    tracemalloc.start()
    try:
        edition = store.edition(2)
        for question in map(edition.question, edition.bank.ids[:500]):
            assert question.prompt_html + "".join(option.html for option in question.options)
        gc.collect()
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    store.cache.trim()
    assert taken <= store.cache.nbytes <= 2.5 * taken


def test_live_tests_and_new_ones_are_loaded_before_anyone_asks(api):
    api("PUT", "tests/idle", {"bank": "quiz", "design": DESIGN})
    api.start()
    store = Store(api.database)
    preload = Preloader(store)
    preload()
    api("PUT", "tests/new", {"bank": "quiz", "design": DESIGN})
    preload()
    assert [bool(store.loaded_edition(version)) for version in (1, 2, 3)] == [True, False, True]
