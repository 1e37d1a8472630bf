import pytest

from sense_runtime import SenseError

SAFETY = "# Safety\n\nShut the inlet first.\nDrain the casing.\nLock the switch."


def read(engine, name, **arguments):
    return engine.call("read", {"id": name, **arguments}).data


def test_a_hit_is_read_with_whole_lines_around_it(plant):
    [hit] = plant.call("vector_search", {"query": "notch 20", "k": 1, "mode": "keyword"}).data["hits"]
    text = read(plant, hit["id"])["text"]
    before, after = text.split(hit["text"])
    assert before and after and text.endswith("settle.")
    assert read(plant, f"[{hit['id']}]")["text"] == text


def test_an_id_that_two_sources_share_needs_its_source(plant):
    with pytest.raises(SenseError, match=r"docs:safety.md, notes:safety.md"):
        read(plant, "safety.md")
    assert read(plant, "docs:safety.md")["text"] == SAFETY
    assert read(plant, "notes:safety.md")["text"] == "Wear goggles near the boiler."


def test_a_record_comes_with_its_metadata_and_place(plant):
    record = read(plant, "n2")
    assert record["metadata"] == {"site": "south", "hours": 40, "seen": "2031-03-15"}
    assert record["location"] == "notes.jsonl, line 2"


@pytest.mark.parametrize(
    ("name", "lines"),
    [("docs:safety.md", [3, 4]), ("docs:safety.md", "3-4"), ("docs:safety.md", "[3, 4]"), ("docs:safety.md:3-4", None)],
)
def test_a_range_gives_exactly_those_lines(plant, name, lines):
    part = read(plant, name, range=lines)
    assert (part["text"], part["location"]) == ("Shut the inlet first.\nDrain the casing.", "safety.md:3-4")


@pytest.mark.parametrize(("name", "budget"), [("pump.md", 100), ("zh.md", 40), ("docs:safety.md", 20)])
def test_pages_join_up_to_the_whole_document(plant, name, budget):
    pages = [read(plant, name, budget=budget)]
    while pages[-1]["next_offset"]:
        pages.append(read(plant, name, budget=budget, offset=pages[-1]["next_offset"]))
    assert [page["truncated"] for page in pages] == [True] * (len(pages) - 1) + [False]
    assert len(pages) > 2
    assert "".join(page["text"] for page in pages) == read(plant, name)["text"]


def test_a_budget_too_small_for_any_text_says_so_and_offers_no_next_page(plant):
    result = plant.call("read", {"id": "pump.md", "budget": 12})
    assert result.text.startswith("Raise budget")
    assert (result.data["text"], result.data["truncated"], result.data["next_offset"]) == ("", True, None)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("pumps.md", {}, "Did you mean 'pump.md'"),
        ("notes:7", {}, "no hit or document 'notes:7'"),
        ("docs:safety.md", {"range": [6, 9]}, "from 1 to 5"),
        ("docs:safety.md", {"range": [4, 2]}, "in order"),
        ("docs:safety.md", {"offset": 999}, "offset must be from 0"),
    ],
)
def test_a_mistaken_read_says_what_would_work(plant, name, arguments, message):
    with pytest.raises(SenseError, match=message):
        read(plant, name, **arguments)
