from sense_runtime.artifacts.documents import Passage
from sense_runtime.retrieval.pipeline import Hit
from sense_runtime.routing.rendering.hits import show_hits
from sense_runtime.text.budget import count_tokens


def test_rows_from_the_middle_of_a_table_are_shown_under_its_header():
    header = "| part | bin |\n|---|---|\n"
    text = "Our stock.\n\n" + header + "\n".join(f"| seal {number} | B{number} |" for number in range(40))
    hit = Hit(Passage("id", "s", "a.md", 0, "", "", "", text, "a.md:1-44", 0, len(text)), score=1.0)
    result = show_hits([hit], {"b20": 1.0}, 45)
    assert result.data["hits"][0]["text"].startswith(f"{header}… | seal 20 | B20 |\n")
    assert count_tokens(result.text) <= 45
