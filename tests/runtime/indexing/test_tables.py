"""The index's tables, which are built a column at a time, against their definitions a passage at a time."""

import random
from collections import Counter

import pyarrow as pa
import pytest

from sense_runtime.artifacts import layout
from sense_runtime.artifacts.phrases import hash_keys
from sense_runtime.indexing import columns, mentions
from sense_runtime.indexing.terms import bm25_tables
from sense_runtime.kernels.arrays import MentionRole
from sense_runtime.text.analyzers import analyzer_for
from sense_runtime.text.names import name_spans, span_key
from sense_runtime.text.words import words

WORDS = [
    "north",
    "shed",
    "of",
    "the",
    "pumps",
    "häuser",
    "7",
    "pump_id",
    "AB-12",
    "밸브를",
    "水泵",
    "a\u00a0b",
    ".",
    "\n",
]


@pytest.fixture
def passages(monkeypatch):
    for module in (columns, mentions):
        monkeypatch.setattr(module, "BATCH_ROWS", 7)
    chance = random.Random(0)

    def text(most):
        chosen = chance.choices(WORDS, k=chance.randrange(most))
        return " ".join(word.title() if chance.random() < 0.3 else word for word in chosen)

    rows = [
        {"text": text(30), "context": text(3), "section": text(2), "title": "", "document_row": 0} for _ in range(60)
    ]
    return pa.Table.from_pylist([rows[0] | {"text": ""}, *rows], layout.PASSAGES)


@pytest.mark.parametrize("languages", [("en",), ("de", "ko")])
def test_postings_have_the_weights_of_bm25(passages, languages):
    analyzer, rows = analyzer_for(languages), passages.to_pylist()
    counts = [Counter(analyzer.terms(f"{row['context']}\n{row['text']}")) for row in rows]
    mean = sum(map(Counter.total, counts)) / len(rows)
    expected = {
        (int(hash_keys([term])[0]), number): count * 2.2 / (count + 1.2 * (0.25 + 0.75 * counted.total() / mean))
        + (term in analyzer.terms(rows[number]["section"]))
        for number, counted in enumerate(counts)
        for term, count in counted.items()
    }
    tables = bm25_tables(passages, analyzer)
    postings = tables[layout.POSTINGS_FILE].to_pylist()
    found = {
        (term["key"], posting["passage"]): posting["weight"]
        for term in tables[layout.TERMS_FILE].to_pylist()
        for posting in postings[term["offset"] :][: term["count"]]
    }
    assert list(found) == sorted(expected) and found == pytest.approx(expected)


def mentions_in(text, names):
    tokens, found, covered_to = words(text), {}, 0
    written = name_spans(text, tokens)
    for start in range(len(tokens)):
        for end in range(len(tokens), start, -1):
            name, initial = span_key(tokens, (start, end)), text[tokens[start].start]
            if name not in names or all(word.is_stop or word.text in ("7", "12") for word in tokens[start:end]):
                continue
            if (start, end) in written or (end - start > 1 and initial.isupper()):
                role = MentionRole.MENTION if end > covered_to else MentionRole.PART
                covered_to = max(covered_to, end)
            else:
                role = MentionRole.PLAIN_WORDS if initial.islower() else MentionRole.PART
            found[name] = min(found.get(name, (role, start)), (role, start))
    return [(int(hash_keys([name])[0]), *mention) for name, mention in found.items()]


def test_every_name_that_one_passage_writes_is_found_in_all(passages):
    passages = passages.set_column(5, "section", pa.repeat("", len(passages)))
    texts = passages["text"].to_pylist()
    names = {span_key(words(text), span) for text in texts for span in name_spans(text, words(text))}
    found = mentions.mention_tables(passages, whole_corpus=False)[layout.MENTIONS_FILE].to_pylist()
    assert [list(zip(*row.values(), strict=True)) for row in found] == [mentions_in(text, names) for text in texts]
    assert {role for row in found for role in row["role"]} == {2, 3, 4}


@pytest.mark.parametrize("text", ["قال النبي ﷺ في مكة", "north \u0301 shed"])
def test_a_passage_has_one_cue_for_each_word(text):
    passages = pa.Table.from_pylist([{"text": text, "section": "", "title": "", "document_row": 0}], layout.PASSAGES)
    assert len(mentions.mention_tables(passages)[layout.CUES_FILE]["cues"][0]) == len(words(text))
