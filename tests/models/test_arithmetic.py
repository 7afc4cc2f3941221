"""What code does around a small model's sums: which figures it is shown, and what its words come to."""

import pytest

from goalgraph_orchestrator.planner.narrow.sums.figures import figures_in
from goalgraph_orchestrator.planner.narrow.sums.mending import mended
from goalgraph_orchestrator.planner.narrow.sums.relevance import related_figures, showing_only
from goalgraph_orchestrator.planner.narrow.sums.units import ratio, units_fit
from goalgraph_orchestrator.planner.narrow.sums.working import formula_of
from goalgraph_shared.excerpts import by_file


def excerpts(**files):
    return by_file({"path": f"{name}.md", "text": text} for name, text in files.items())


def figures(text):
    return list(figures_in(*excerpts(facts=text), with_years=False))


def test_labels_days_and_years_are_no_figures():
    text = "On 4 May 2021 Line 3 made 1500 bolts for $2,000. Invoice 2291. In 2022, its 3rd year, sales rose 8%."
    assert [(each.digits, *each.unit) for each in figures(text)] == [("1500", "bolt"), ("2000", "$"), ("8", "%")]


@pytest.mark.parametrize(
    ("question", "files", "shown"),
    [
        (
            "How many rolls are needed for the wall?",
            {"a": "The wall is 40 metres long, with 3 doors.", "b": "Each roll covers 8 metres. It weighs 2 kg."},
            "The wall is 40 metres long. Each roll covers 8 metres.",
        ),
        (
            "What does the guide cost?",
            {"a": "The guide costs $90 a day.", "b": "We walk for 6 days. The hut has 20 beds."},
            "The guide costs $90 a day. We walk for 6 days.",
        ),
        (
            "How much of the fund is left?",
            {"fund": "The fund is $900. It ends in 2030.", "b": "We spent $200 on paint.", "c": "We are 4 people."},
            "The fund is $900. We spent $200 on paint.",
        ),
        (
            "What is the total cost of Fir?",
            {"fir": "Fir costs $30. Setup is $5.", "oak": "Oak costs $40. Setup is $9."},
            "Fir costs $30. Setup is $5.",
        ),
        (
            "How many more goats has Fir than Oak?",
            {"fir": "Fir has 9 cows and 30 goats.", "oak": "Oak has 12 goats and 4 cows."},
            "Fir has several cows and 30 goats. Oak has 12 goats.",
        ),
        (
            "How many years after Fir did Oak open?",
            {"fir": "It opened in 1950. It has 9 rooms.", "oak": "It opened in 1971. It closed in 1990."},
            "It opened in 1950. It opened in 1971.",
        ),
        (
            "What was the profit in 2021?",
            {"a": "In 2020 we took $70 and paid $50.", "b": "In 2021 we took $90 and paid $60."},
            "In 2021 we took $90 and paid $60.",
        ),
        (
            "By how many did sales drop from the first to the second week?",
            {"first-week": "The first week had 90 sales.", "second-week": "The second week had 70 sales."},
            "The first week had 90 sales. The second week had 70 sales.",
        ),
        ("What do 4 seats of Pro cost?", {"plans": "Basic is $19 a seat. Pro is $49 a seat."}, "Pro is $49 a seat."),
        (
            "How many animals does the farm keep?",
            {"a": "We keep 9 cows, 4 pigs and 30 hens. The barn is 12 metres long."},
            "We keep 9 cows, 4 pigs and 30 hens.",
        ),
        (
            "What is the fare to the harbour?",
            {"a": "The fare starts at $3. Each mile costs $2.", "b": "The harbour is 6 miles off."},
            "The fare starts at $3. Each mile costs $2. The harbour is 6 miles off.",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_model_is_shown_the_figures_that_the_question_needs(question, files, shown):
    found = excerpts(**files)
    assert " ".join(each.text for each in showing_only(related_figures(found, question, 2), found)) == shown


@pytest.mark.parametrize(
    ("working", "formula"),
    [
        ("The tax is $1,250 * 0.2 = $9. In all 1250 + 9 = 1259.", "1250 + (1250 * 0.2)"),
        ("It sold 20 loaves x $1250 per loaf = 25000 in all.", "20 * 1250"),
        ("Step 1: Add\n1250 (rent) + 20 (fee) = 1270\nStep 2: Halve\nHalf = 1270 / 2\nHalf = 635", "(1250 + 20) / 2"),
        ("Edge = 2 * (1250 m + 20 m)\nEdge = 2 * 1270 m\nEdge = 2540 m", "2 * (1250 + 20)"),
        (r"It is $\frac{20}{1250} \times 100 = 1.6$ percent.", "(20) / (1250) * 100"),
        ("20% of $1250 = $250. With it, 1250 + 250 = 1500.\nSo the tax is $250.", "(20 / 100) * 1250"),
        ("1250 / 20 = 62.5, and we round up.\nSo 63 vans.", "ceil(1250 / 20)"),
        ("The price is 1250.", "1250"),
        ("That is 1250 * 7 = 8750.", None),
        ("That is 1250 * 7 = 8750. Then 8750 + 20 = 8770.", None),
        ("That is 20 - 1250 = -1230.", None),
        ("That is (20 + 1250 = 1270.", None),
        ("Nobody knows.", None),
        ("20 + 20 = 3. " + " ".join(f"{step} + {step} = {step + 1}." for step in range(3, 60)), None),
        ("20 " + "a" * 2_000, "20"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_sums_in_words_become_one_formula_over_known_numbers(working, formula):
    assert formula_of(working, ["1250", "20", "0.2", "2", "100"]) == formula


@pytest.mark.parametrize(
    ("question", "facts", "formula"),
    [
        ("How many nurses per bed?", "It has 275 beds and 1,100 nurses.", "1100 / 275"),
        ("What is the cost per guest?", "It cost $900. There were 30 guests", "900 / 30"),
        ("What is the cost per year?", "It costs $30 a month. It runs for 2 years.", None),
        ("How many nurses per ward?", "It has 275 beds and 550 nurses.", None),
        ("How many nurses per bed?", "It has 275 beds, 550 nurses and 9 wards.", None),
    ],
)
def test_a_plain_ratio_needs_no_model(question, facts, formula):
    assert ratio(question, figures(facts)) == formula


@pytest.mark.parametrize(
    ("question", "formula", "fits"),
    [
        ("What do the lamps cost?", "40 * 7 + 15", True),
        ("What do the lamps cost?", "40 + 7", False),
        ("What do the lamps cost?", "40 * 15", False),
        ("What do the lamps cost?", "7 * 2", False),
        ("How many times the postage is a lamp?", "ceil(40 / 15)", True),
        ("How many times the postage is a lamp?", "40 - 15", False),
    ],
)
def test_a_formula_gives_money_just_when_that_is_asked_for(question, formula, fits):
    assert units_fit(formula, question, figures("A lamp is $40. Postage is $15. We need 7 lamps.")) == fits


@pytest.mark.parametrize(
    ("question", "digits"),
    [
        ("How many goats does Fir have?", ["30"]),
        ("How many goats graze at Fir?", ["30"]),
        ("What does a goat cost?", ["80"]),
        ("How much does the ram weigh?", ["95"]),
        ("How many goats per cow does Fir have?", ["9", "30"]),
        ("How many goats do Fir and Oak have?", ["30", "12"]),
        ("What does the ram weigh, less the ewe?", ["95", "60"]),
        ("What do the goats of Oak cost?", ["12", "80"]),
    ],
)
def test_a_figure_that_answers_the_question_is_shown_alone(question, digits):
    found = excerpts(
        fir="Fir has 9 cows and 30 goats.",
        oak="Oak has 12 goats.",
        market="A goat costs $80. The ram weighs 95 kg. The ewe weighs 60 kg.",
    )
    assert [each.digits for each in related_figures(found, question, 2)] == digits


@pytest.mark.parametrize(
    ("question", "formula", "better"),
    [
        ("What does each guest pay?", "900 + 50 / 7", "(900 + 50) / 7"),
        ("What does the van cost?", "60 + 12 * 5", "(60 + 12) * 5"),
        ("What does the van cost?", "50 + 60 * 5", "50 + 60 * 5"),
        ("What is a day's cost?", "60 + 50 / 5", "60 + 50 / 5"),
        ("What is the hall and its heating for 6 months?", "(900 + 80) * 6", "80 * 6 + 900"),
        ("What is the heating of 2 halls for 6 months?", "80 * 6 * 2", "80 * 6 * 2"),
        ("What are the heating and a van for 6 months?", "80 * 6 + 60 * 6", "80 * 6 + 60 * 6"),
        ("What percentage is the fee?", "50 / 900", "(50 / 900) * 100"),
        ("How many days before May is it?", "5 - 7", "abs(5 - 7)"),
        ("How many tents do we need?", "7 / 2", "ceil(7 / 2)"),
        ("How many tents can we afford?", "ceil(900 / 60)", "floor(900 / 60)"),
        ("How many litres do we need?", "7 / 2", "7 / 2"),
        ("How many tents per guest do we need?", "2 / 7", "2 / 7"),
    ],
)
def test_slips_in_a_formula_are_mended(question, formula, better):
    facts = "The hall is $900. The fee is $50. A van is $60 a day. Fuel is $12 a day. There are 7 guests for 5 days."
    facts += " Heating is $80 a month."
    assert mended(formula, question, figures(facts)) == better
