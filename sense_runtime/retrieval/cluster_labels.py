"""Labels clusters with the words and phrases that tell each from the others, after BERTopic's class-based TF-IDF."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

from sense_runtime.kernels.arrays import Rows
from sense_runtime.retrieval.corpus import Corpus
from sense_runtime.text.language import VAGUE_WORDS
from sense_runtime.text.words import Word, words

_LABEL_TERMS = 4
_CANDIDATES = 100
# No word counts as rarer than this share of the passages, so that a single mention does not make a label.
_MIN_SHARE = 0.01
# A word is shown in a phrase if at least this share of the passages with the word have the phrase.
_PHRASE_SHARE = 0.5

# The stems of a word, or of two adjacent ones.
_Term = tuple[str, ...]


class _TermCounts:
    """How many of a cluster's sampled passages hold each term."""

    def __init__(self, corpus: Corpus, sample: Rows) -> None:
        self.size = len(sample)
        self.passages: Counter[_Term] = Counter()
        self.headings: Counter[_Term] = Counter()
        self.spelling: dict[_Term, str] = {}
        for row in sample.tolist():
            passage = corpus.passage(row)
            # The title of a long document says nothing about one part of it.
            title = "" if corpus.parents.in_long_document[row] else passage.title
            heading = _terms(corpus, f"{title}\n{passage.section.rpartition(' > ')[2]}")
            found = heading | _terms(corpus, passage.text)
            self.passages.update(found.keys())
            self.headings.update(heading.keys())
            self.spelling = found | self.spelling

    def share(self, term: _Term) -> float:
        return self.passages[term] / self.size

    def phrase_of(self, word: _Term) -> _Term:
        least = max(2, _PHRASE_SHARE * self.passages[word])
        phrases = (
            term for term, count in self.passages.items() if count >= least and len(term) > 1 and word[0] in term
        )
        return max(phrases, key=self.passages.__getitem__, default=word)


def cluster_labels(corpus: Corpus, samples: Sequence[Rows]) -> list[str]:
    """A label for each cluster, from a sample of its rows."""
    counts = [_TermCounts(corpus, sample) for sample in samples]
    return [_label(corpus, own, [other for other in counts if other is not own]) for own in counts]


def _label(corpus: Corpus, own: _TermCounts, others: Sequence[_TermCounts]) -> str:
    """A word scores p log(p / q), where p is its share here, and q its greatest share overall or in a rival."""
    candidates = [term for term, _ in own.passages.most_common() if len(term) == 1][:_CANDIDATES]
    frequencies = corpus.document_frequencies([corpus.analyzer.term(own.spelling[word]) for word in candidates])
    scores = {}
    for word, frequency in zip(candidates, frequencies.tolist(), strict=True):
        rival = max((other.share(word) for other in others), default=0)
        elsewhere = max(frequency / (len(corpus) + 1), rival, _MIN_SHARE)
        scores[word] = (own.share(word) + own.headings[word] / own.size) * math.log(own.share(word) / elsewhere)
    chosen: list[_Term] = []
    for word in sorted(scores, key=lambda word: -scores[word]):
        if len(chosen) == _LABEL_TERMS:
            break
        term = own.phrase_of(word)
        if all(set(term).isdisjoint(earlier) for earlier in chosen):
            chosen.append(term)
    return ", ".join(own.spelling[term] for term in chosen)


def _terms(corpus: Corpus, text: str) -> dict[_Term, str]:
    """The content words of a text, and the pairs of them that only a space parts, each with its spelling."""
    found: dict[_Term, str] = {}
    for is_content, group in groupby(words(text), lambda word: _may_label(corpus, word)):
        run = list(group) if is_content else []
        found |= {(word.stem,): text[word.start : word.end].lower() for word in run}
        for first, second in pairwise(run):
            if text[first.end : second.start] in ("", " ", "-") and first.stem != second.stem:
                found[first.stem, second.stem] = text[first.start : second.end].lower()
    return found


def _may_label(corpus: Corpus, word: Word) -> bool:
    is_short = len(word.text) < 3 and word.text.isascii()
    return word.text.isalpha() and not (is_short or word.text in VAGUE_WORDS or corpus.analyzer.is_stop(word.text))
