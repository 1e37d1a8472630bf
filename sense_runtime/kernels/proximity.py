"""Term proximity: how closely together, and in what order, a passage holds a query's words."""

import numpy as np

from sense_runtime.kernels.arrays import Rows, Scores
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.segments import Cues, Segments

PROXIMITY_FEATURES = ("in_sentence", "in_text", "bigrams")
_SENTENCE_WORDS = 35
# Two words are a bigram with up to two others between them, as in `cost of the repair`.
_BIGRAM_WORDS = 3


@kernel
def proximity(segments: Segments, rows: Rows, asked: Cues, shares: Scores, bigrams: Scores) -> Scores:
    """Return a row for each of `PROXIMITY_FEATURES`.

    `asked` holds the query's distinct words and `shares` their weights. bigrams[a, b] weighs word a followed by b.
    """
    term_of = np.full(1 << 16, -1, np.int16)
    for term in range(len(asked)):
        term_of[asked[term]] = term
    features = np.zeros((len(PROXIMITY_FEATURES), len(rows)), np.float32)
    last_seen, paired = np.empty(len(asked), np.int64), np.full((len(asked), len(asked)), -1, np.int32)
    for segment in segments:
        for item in range(len(rows)):
            if not segment.start <= rows[item] < segment.stop:
                continue
            row = rows[item] - segment.start
            last_seen[:] = -1
            for at in range(segment.cues_starts[row], segment.cues_starts[row + 1]):
                term = term_of[segment.cues[at]]
                if term < 0:
                    continue
                if last_seen[term] < 0:
                    features[1, item] += shares[term]
                last_seen[term] = at
                in_sentence = np.float32(0)
                for other in range(len(asked)):
                    gap = at - last_seen[other]
                    if last_seen[other] >= 0 and gap < _SENTENCE_WORDS:
                        in_sentence += shares[other]
                        if 0 < gap <= _BIGRAM_WORDS and paired[other, term] != item:
                            paired[other, term] = item
                            features[2, item] += bigrams[other, term]
                features[0, item] = max(features[0, item], in_sentence)
    return features
