import itertools
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from sense_runtime.chunking.document import Document
from sense_runtime.chunking.outline import outline
from sense_runtime.chunking.splitting import Splitter
from sense_runtime.pack.model import Chunking

quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def quarters(texts):
    return [-(-len(text.encode()) // 4) for text in texts]


def cuts_of(text, tokens, overlap=4, syntax="markdown"):
    root = outline(Document("a", text, "a", syntax=syntax)).root
    return Splitter(text, Chunking(tokens=tokens, overlap=overlap), quarters).split(root)


# Each @ becomes a word that appears nowhere else.
words = st.lists(
    st.sampled_from(["@ ", "@. The ", "@, ", "@\n", "@ 밸브 ", "@ " + "語" * 30 + " "]), min_size=1, max_size=25
)
line = st.integers(1, 20).map(lambda count: "@ " * count)
blocks = st.one_of(
    words.map("".join),
    st.tuples(st.integers(1, 4), st.just("@") | line).map(lambda heading: f"{'#' * heading[0]} {heading[1]}"),
    line.map("{}\n---".format),
    words.map(lambda parts: f"```\n{''.join(parts)}\n```"),
    line.map("- {0}\n  > {0}".format),
    line.map("| a | b |\n|---|---|\n| {0} | {0} |".format),
    st.integers(1, 30).map(lambda rows: "| @ | @ |\n|---|---|" + "\n| @ | @ |" * rows),
    st.sampled_from(["***", "<!-- x -->", "[x]: /y", "<p>@</p>", "\n" * 90, " " * 90]),
)


def numbered(text):
    numbers = itertools.count()
    return re.sub("@", lambda _: f"w{next(numbers)}z", text)


documents = st.lists(blocks, max_size=12).map("\n\n".join).map(numbered)
syntaxes = st.sampled_from(["markdown", "markdown", "text", "rst", "code"])


@quick
@given(documents, st.integers(16, 80), syntaxes)
@example(numbered("# @\n## @\n## @\n## @\n" + "@ " * 60), 16, "markdown")
def test_every_word_is_in_a_passage_or_a_heading_above_one(text, tokens, syntax):
    found = " ".join(" ".join([text[cut.start : cut.end], *cut.path]) for cut in cuts_of(text, tokens, 4, syntax))
    assert set(re.findall(r"w\d+z", text)) == set(re.findall(r"w\d+z", found))


@quick
@given(documents | st.text(), st.integers(16, 80), syntaxes)
def test_passages_are_trimmed_in_order_and_within_the_limit(text, tokens, syntax):
    text = text.replace("\r", "")
    cuts = cuts_of(text, tokens, 4, syntax)
    passages = [cut.header + text[cut.start : cut.end] for cut in cuts]
    assert all(passage and passage == passage.strip() for passage in passages)
    assert max(quarters(passages), default=0) <= tokens
    assert [cut.start for cut in cuts] == sorted(cut.start for cut in cuts)


def test_a_cut_paragraph_repeats_its_last_sentence():
    text = "Ants dig all day. Bees hum at noon. Cats nap in sun. Dogs run at dusk. Eels swim by night."
    assert [text[cut.start : cut.end] for cut in cuts_of(text, 16, overlap=5)] == [
        "Ants dig all day. Bees hum at noon. Cats nap in sun.",
        "Cats nap in sun. Dogs run at dusk. Eels swim by night.",
    ]


def test_a_paragraph_that_is_a_heading_by_accident_stays_text():
    accident = (
        f"This {'very ' * 12}long paragraph has a rule right under it, which makes it a heading in Markdown.\n---"
    )
    text = f"{accident}\n{'Next comes more. ' * 10}"
    first = cuts_of(text, 48)[0]
    assert text[first.start : first.end] == accident
