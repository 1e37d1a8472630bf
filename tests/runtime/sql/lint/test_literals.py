import pytest


@pytest.mark.parametrize(
    ("condition", "typed", "stored"),
    [
        ("country = 'usa'", "usa", "USA"),
        ("'US' <> country", "US", "USA"),
        ("country IN ('Peru', 'UK')", "UK", "United Kingdom"),
        ("country NOT IN ('Untied Kingdom')", "Untied Kingdom", "United Kingdom"),
        ("country = 'United States of America'", "United States of America", "USA"),
        ("lower(trim(country)) = 'Peru'", "Peru", "peru"),
        ("upper(country) = upper('perru')", "PERRU", "PERU"),
        ("name = 'Zoe Muller'", "Zoe Muller", "Zoë Müller"),
        ("name = 'O''Niel'", "O''Niel", "O''Neil"),
        ("name = 'Birch'", "Birch", "Ada Birch"),
        ("name ILIKE '%brich%'", "%brich%", "Ada Birch"),
        ("CASE country WHEN 'Perú' THEN true END", "Perú", "Peru"),
    ],
)
def test_a_literal_that_matches_nothing_gets_the_nearest_spelling(notes, condition, typed, stored):
    [note] = notes(f"WITH c AS (FROM customers) FROM c WHERE {condition}")
    assert note.startswith(f"'{typed}' matches no value of customers.")
    assert note.endswith(f"Did you mean '{stored}'?")


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("name LIKE 'ada%'", "Did you mean 'Ada Birch'? ILIKE ignores case."),
        ("country = 'Chile'", "orders.ship_to holds 'Chile'."),
        ("country = 'Norway'", "Its values are 'USA', 'Peru', 'United Kingdom'."),
    ],
)
def test_other_advice(notes, condition, advice):
    [note] = notes(f"FROM customers WHERE {condition}")
    assert note.endswith(advice)


@pytest.mark.parametrize(
    "condition",
    [
        "country = 'USA' AND name = 'O''Neil'",
        "lower(country) IN ('usa', 'peru')",
        "name LIKE 'Ada _irch' OR name ILIKE '%MÜLLER'",
        "country <> ''",
        "credit = '999'",
        "left(country, 2) = 'US'",
        "trim(country, 'A') = 'US'",
        "name LIKE 'Ad!a%' ESCAPE '!'",
    ],
)
def test_a_literal_that_matches_or_cannot_be_judged_is_not_flagged(notes, condition):
    assert notes(f"FROM customers WHERE {condition}") == []


def test_a_column_too_large_for_the_index_is_looked_up(notes, monkeypatch):
    assert notes("FROM parts WHERE code = 'zirconium Washer'") == []
    misspelt = "FROM parts WHERE code = 'zirconum washer'"
    assert notes(misspelt) == ["'zirconum washer' matches no value of parts.code. Did you mean 'zirconium Washer'?"]
    monkeypatch.setenv("SENSE_MAX_SQL_CHECK_MS", "1")
    assert notes(misspelt) == []


def test_a_literal_stays_text_in_a_probe_and_on_one_line_in_its_note(notes):
    [note] = notes("FROM parts WHERE code LIKE 'x'' OR true --\n{0}\\'")
    assert note.startswith("'x'' OR true --\\n{0}\\' matches no value of parts.code. Its commonest are '")
