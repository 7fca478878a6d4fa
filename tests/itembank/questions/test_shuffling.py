import pytest

from itembank.questions.question import question_from_cells


def question(*options, prompt="Pick", **cells):
    named = {f"option_{letter}": text for letter, text in zip("abcde", options, strict=False)}
    return question_from_cells({"prompt": prompt, "key": "A", **named, **cells}, 0)


def order(asked, seed):
    return "".join(option.id for option in asked.shuffled(str(seed)))


def orders(asked):
    return {order(asked, seed) for seed in range(150)}


@pytest.mark.parametrize(
    "text",
    [
        *("Both a and b", "Both (A) and (B)", "Options A and B", "a and b only", "A & C", "A+B"),
        *("Both **A** and **B**", "Either a) or c)", "Neither A nor B", "A, B", "A but not B"),
        *("It is true of [A] and [B]", "Only B", "B only", "Same as (a)", "All except C"),
        *("Answers 1 and 2", "Both 1 and 2", "The first two", "The previous answer", "See above"),
        *("Both of the above", "A y B", "Sowohl A als auch B", "a et b", "А и Б", "A和B"),
        *("תשובות א' ו-ב'", "א וב", "أ و ب", "(أ) و(ب)"),
    ],
)
def test_an_option_that_names_others_keeps_them_all_in_place(text):
    assert orders(question("red", "green", "blue", text)) == {"ABCD"}


@pytest.mark.parametrize(
    "text",
    [
        *("All the above", "All of the above", "all above", "None of the *above*", "None of these"),
        *("Todas las anteriores", "כל התשובות נכונות", "جميع ما سبق", "以上都对"),
    ],
)
def test_an_option_that_means_all_the_rest_stays_last(text):
    found = orders(question("red", "green", "blue", text))
    assert found == {"ABCD", "ACBD", "BACD", "BCAD", "CABD", "CBAD"}


def test_no_option_crosses_one_that_means_those_above_it():
    assert orders(question("red", "green", "All the above", "blue")) == {"ABCD"}
    both = question("red", "green", "Both of the above", "None of the above")
    assert orders(both) == {"ABCD", "BACD"}


def test_letters_in_the_prompt_or_before_the_options_keep_them_in_place():
    assert orders(question("red", "green", prompt="Why is option A the best?")) == {"AB"}
    assert orders(question("A", "B", "C")) == orders(question("a) x", "b) y", "c) z")) == {"ABC"}


@pytest.mark.parametrize(
    "text",
    [
        *(
            "A dog and a cat",
            "Vitamin C",
            "$a + b$",
            "Above 100 °C",
            "5 and above",
            "I and II only",
        ),
        *("1 and 2", "c", "The first law", "e.g. a pear", "It's a, I'd say", "5 °C and 41 °F"),
    ],
)
def test_other_options_move(text):
    assert len(orders(question("red", "green", text, prompt="Answer a question"))) == 6


def test_an_author_can_let_every_option_move():
    assert len(orders(question("A and B", "A and C", "B and C", pinned="None"))) == 6


def test_a_seed_gives_the_order_that_sessions_under_way_were_shown():
    plain = question("red", "green", "blue", "black")
    last = question("red", "green", "blue", "None of the above")
    assert [order(asked, seed) for asked in (plain, last) for seed in (1, 2, 3)] == [
        "BDAC",
        "CADB",
        "BCDA",
        "BACD",
        "CABD",
        "BCAD",
    ]
