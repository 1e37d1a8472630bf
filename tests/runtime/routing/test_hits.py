from hypothesis import given, settings
from hypothesis import strategies as st

from sense_runtime.artifacts.documents import Passage
from sense_runtime.retrieval.pipeline import Hit
from sense_runtime.routing.rendering.hits import show_hits
from sense_runtime.text.budget import clip, count_tokens

YARD = "Welcome to the yard. Parking is free. The gate code changes weekly. Ask Mo for it. Dogs are allowed inside."


def hit(text, score=1.0, name="a", section=""):
    return Hit(Passage(name, "s", name, 0, "", section, "", text, f"{name}:1", 0, len(text)), score)


def shown(hits, weights, budget):
    result = show_hits(hits, weights, budget)
    assert count_tokens(result.text) <= budget
    return [one["text"] for one in result.data["hits"]]


def filler(subject, count):
    return " ".join(f"Nothing much is said here about {subject} number {number}." for number in range(count))


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    texts=st.lists(st.text(st.sampled_from("aB1 .\n#-é阀。"), max_size=200), min_size=1, max_size=3),
    budget=st.integers(1, 90),
)
def test_shortened_text_fits_and_is_one_piece_of_the_original(texts, budget):
    assert count_tokens(clip(texts[0], budget)) <= budget
    for text, short in zip(texts, shown(list(map(hit, texts)), {"b": 1, "阀": 2}, budget), strict=True):
        assert short.strip("… ") in text


def test_an_excerpt_starts_at_the_sentence_that_matters_and_runs_on():
    assert shown([hit(YARD)], {"gate": 1}, 23) == ["… The gate code changes weekly. Ask Mo for it. …"]


def test_a_long_path_of_headings_keeps_its_innermost():
    section = "Part two > The directors' discussion of the year's results and of the state of the firm > Costs > Fuel"
    assert show_hits([hit(YARD, section=section)], {}, 100).text.startswith("[a] Costs > Fuel (a:1)")


def test_a_section_on_the_very_subject_is_read_from_its_start():
    text = "Pick a level spot. Lay out the parts. Join the poles. Raise the body. Stake the corners."
    assert shown([hit(text, section="Tent")], {"tent": 2, "pole": 1}, 21) == ["Pick a level spot. Lay out the parts. …"]


def test_rows_from_the_middle_of_a_table_are_shown_under_its_header():
    header = "| part | bin |\n|---|---|\n"
    text = "Our stock.\n\n" + header + "\n".join(f"| seal {number} | B{number} |" for number in range(40))
    [rows] = shown([hit(text)], {"b20": 1.0}, 45)
    assert rows.startswith(f"{header}… | seal")
    assert "| seal 20 | B20 |" in rows


def test_hits_that_are_about_as_likely_each_show_their_best_sentences():
    hits = [hit(f"{filler(name, 8)} The {name} valve opens at noon. {filler(name, 8)}", 1, name) for name in "xyz"]
    assert all("valve opens at noon" in text for text in shown(hits, {"valv": 1}, 150))


def test_a_far_likelier_hit_is_shown_whole_and_another_gets_what_is_left():
    first, second = (f"{filler(name, 4)} The {name} valve opens at noon. {filler(name, 4)}" for name in "xy")
    whole, rest = shown([hit(first, 1), hit(second, 0.4)], {"valv": 1}, 130)
    assert whole == first and len(rest) < len(second) / 2


def test_of_a_near_copy_the_sentence_that_differs_is_shown():
    same = "The valve of the north boiler is checked by the night shift. " + filler("pipes", 5)
    old, new = (f"{same} It is replaced after {years} years." for years in ("five", "three"))
    first, second = shown([hit(old, 1), hit(new, 0.99)], {"valv": 1}, 125)
    assert first == old
    assert "three years" in second
    assert "north boiler" not in second
