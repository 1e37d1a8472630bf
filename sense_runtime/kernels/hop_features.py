"""Feature extraction and softmax for multi-hop search.

The candidates of chain c are rows[starts[c] : starts[c + 1]], in ascending order.
"""

import numpy as np

from sense_runtime.kernels.arrays import EntityMatches, Keys, Mask, Rows, Scores, Vectors
from sense_runtime.kernels.bm25 import row_terms
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.intrinsics import prefetch
from sense_runtime.kernels.lookups import interpolation_search, position_of
from sense_runtime.kernels.objective import dot
from sense_runtime.kernels.segments import Segments
from sense_runtime.kernels.top_k import top_rows

ENTITY_FEATURES = ("entity_match", "entity_partial", "entity_share", "entity_frequency", "entity_subjects")
_TERM_SAMPLES = 12
_PREFETCH_AHEAD = 3
_LOW_BITS = np.uint64(4095)
_BAR, _NEW_LINE = b"|\n"


@kernel
def candidate_pairs(ascending: Rows, chains: Rows, allowed: Mask) -> tuple[Rows, Rows]:
    """The distinct pairs, each chain * len(allowed) + row, whose row is allowed and new to the chain; and the rows."""
    pairs, rows = np.empty(len(ascending), np.int64), np.empty(len(ascending), np.int64)
    count = chain = 0
    for item in range(len(ascending)):
        while ascending[item] >= (chain + 1) * len(allowed):
            chain += 1
        row = ascending[item] - chain * len(allowed)
        is_kept = allowed[row] and not (item and ascending[item] == ascending[item - 1])
        for member in range(chains.shape[1]):
            is_kept &= chains[chain, member] != row
        pairs[count], rows[count] = ascending[item], row
        count += is_kept
    return pairs[:count], rows[:count]


@kernel
def term_vectors(segments: Segments, offsets: Rows, counts: Rows, totals: Rows, mean: Vectors) -> Vectors:
    """What each term means in this corpus: the mean vector of an even sample of its passages, less the corpus's."""
    found, passed = np.zeros((len(totals), len(mean)), np.float32), np.zeros(len(totals), np.int64)
    for number, segment in enumerate(segments):
        vectors, rows = segment.vectors, segment.posting_rows
        for term in range(len(totals)):
            samples = min(totals[term], _TERM_SAMPLES)
            for sample in range(samples):
                at = sample * totals[term] // samples - passed[term]
                if 0 <= at < counts[number, term]:
                    row, share = rows[offsets[number, term] + at], np.float32(1 / samples)
                    for column in range(len(mean)):
                        found[term, column] += share * (vectors[row, column] - mean[column])
            passed[term] += counts[number, term]
    return found


@kernel
def split_query(terms: Vectors, covered: Mask) -> Vectors:
    """For each chain, the unit sum of the vectors of the terms that it lacks, and of those that it has. Or zeros."""
    parts = np.zeros((2 * len(covered), terms.shape[1]), np.float32)
    for chain in range(len(covered)):
        for term in range(len(terms)):
            part = 2 * chain + covered[chain, term]
            for column in range(terms.shape[1]):
                parts[part, column] += terms[term, column]
    for part in range(len(parts)):
        scale = 1 / max(np.sqrt(dot(parts, part, parts, part)), np.float32(1e-6))
        for column in range(terms.shape[1]):
            parts[part, column] *= scale
    return parts


@kernel
def vector_features(
    segments: Segments, rows: Rows, starts: Rows, query: Vectors, parts: Vectors, chains: Rows
) -> Scores:
    """Seven rows. The first three are the cosines to the query and to the chain's two `parts` of it, each less the best
    of the chain's candidates. Then come the gain in the first when read with the passages on either side; 1 if it opens
    its document; the greatest cosine to a passage of its chain; and 1 if it is from the document of one.
    """
    features = np.zeros((7, len(rows)), np.float32)
    members = np.empty((chains.shape[1], query.shape[1]), np.float32)
    for chain in range(len(chains)):
        for segment in segments:
            for member in range(len(members)):
                if segment.start <= chains[chain, member] < segment.stop:
                    for column in range(query.shape[1]):
                        members[member, column] = segment.vectors[chains[chain, member] - segment.start, column]
        item, end = starts[chain], starts[chain + 1]
        for segment in segments:
            vectors, documents = segment.vectors, segment.documents
            while item < end and rows[item] < segment.stop:
                prefetch(vectors, min(rows[min(item + _PREFETCH_AHEAD, end - 1)], segment.stop - 1) - segment.start)
                row = rows[item] - segment.start
                before = row - 1 if row > 0 and documents[row - 1] == documents[row] else row
                after = row + 1 if row + 1 < len(vectors) and documents[row + 1] == documents[row] else row
                cosine = dot(vectors, row, query, 0)
                if before != after:
                    along = squared = np.float32(0)
                    for column in range(vectors.shape[1]):
                        total = vectors[before, column] + vectors[row, column] + vectors[after, column]
                        along += total * query[0, column]
                        squared += total * total
                    features[3, item] = along / max(np.sqrt(squared), np.float32(1e-12)) - cosine
                features[0, item], features[4, item] = cosine, before == row
                for part in range(2 if len(members) else 0):
                    features[1 + part, item] = dot(vectors, row, parts, 2 * chain + part)
                for member in range(len(members)):
                    cosine, other = dot(vectors, row, members, member), chains[chain, member] - segment.start
                    features[5, item] = max(cosine, features[5, item]) if member else cosine
                    if 0 <= other < len(documents) and documents[other] == documents[row]:
                        features[6, item] = 1
                item += 1
        for kind in range(3):
            best = np.float32(-np.inf)
            for item in range(starts[chain], end):
                best = max(best, features[kind, item])
            for item in range(starts[chain], end):
                features[kind, item] -= best
    return features


@kernel
def title_overlap(segments: Segments, rows: Rows, starts: Rows, query_terms: Keys, chains: Rows) -> Scores:
    """Three rows: the share of a title's terms that is only in the query, only in the chain, and in both."""
    shares = np.zeros((3, len(rows)), np.float32)
    for chain in range(len(chains)):
        covered = [row_terms(segments, chains[chain, member]) for member in range(chains.shape[1])]
        # Most terms are in neither, which one look at their low bits shows.
        may_occur = np.zeros(int(_LOW_BITS) + 1, np.bool_)
        for terms in covered:
            for term in range(len(terms)):
                may_occur[terms[term] & _LOW_BITS] = True
        for term in range(len(query_terms)):
            may_occur[query_terms[term] & _LOW_BITS] = True
        item = starts[chain]
        for segment in segments:
            while item < starts[chain + 1] and rows[item] < segment.stop:
                row = rows[item] - segment.start
                first, last = segment.title_starts[row], segment.title_starts[row + 1]
                for at in range(first, last):
                    if may_occur[segment.title[at] & _LOW_BITS]:
                        in_query, is_covered = interpolation_search(query_terms, segment.title[at]) >= 0, False
                        for terms in covered:
                            is_covered |= interpolation_search(terms, segment.title[at]) >= 0
                        if in_query or is_covered:
                            shares[int(is_covered) + int(in_query and is_covered), item] += 1 / (last - first)
                item += 1
    return shares


@kernel
def table_shares(segments: Segments, rows: Rows) -> Scores:
    """The share of each passage's characters that is in the rows of a Markdown table."""
    shares = np.zeros(len(rows), np.float32)
    for segment in segments:
        for item in range(len(rows)):
            if segment.start <= rows[item] < segment.stop:
                row = rows[item] - segment.start
                text, has_bar = segment.text[segment.text_starts[row] : segment.text_starts[row + 1]], False
                for at in range(len(text)):
                    has_bar |= text[at] == _BAR
                in_row, in_rows, characters = False, 0, 0
                for at in range(len(text) if has_bar else 0):
                    in_row = text[at] == _BAR if not at or text[at - 1] == _NEW_LINE else in_row
                    starts_character = text[at] & 0xC0 != 0x80
                    characters += starts_character
                    in_rows += starts_character and in_row and text[at] != _NEW_LINE
                shares[item] = in_rows / max(characters, 1)
    return shares


@kernel
def entity_bonuses(pairs: Rows, size: int, chains: Rows, matches: EntityMatches) -> tuple[Rows, Scores]:
    """The candidates that the query names, unless their chain has a passage about the same words of it, and a column
    of `ENTITY_FEATURES` for each."""
    candidates, count = np.empty(len(chains) * len(matches.rows), np.int64), 0
    chosen = np.empty(len(candidates), np.int64)
    for chain in range(len(chains)):
        for match in range(len(matches.rows)):
            item = position_of(pairs, chain * size + matches.rows[match])
            for member in range(chains.shape[1]):
                used = position_of(matches.rows, chains[chain, member])
                overlaps = matches.start[used] < matches.end[match] and matches.start[match] < matches.end[used]
                item = -1 if used >= 0 and matches.whole[used] and overlaps else item
            candidates[count], chosen[count] = item, match
            count += item >= 0
    features = np.empty((len(ENTITY_FEATURES), count), np.float32)
    for item in range(count):
        match = chosen[item]
        features[0, item], features[1, item], features[2, item] = 1, not matches.whole[match], matches.share[match]
        features[3, item] = np.log(matches.passage_count[match])
        features[4, item] = np.log(matches.subject_count[match])
    return candidates[:count], features


@kernel
def unused_entity_shares(pairs: Rows, size: int, chains: Rows, names: Rows, rows: Rows, shares: Scores) -> Scores:
    """For each candidate, the greatest query share among the entities that it mentions and its chain does not.

    A candidate is chain * size + row. Row rows[i] mentions the entity names[i], whose share is shares[i].
    """
    best, last_name = np.zeros(len(pairs), np.float32), 0
    for name in names:
        last_name = max(last_name, name)
    for chain in range(len(chains)):
        used = np.zeros(last_name + 1, np.bool_)
        for entry in range(len(rows)):
            for member in range(chains.shape[1]):
                used[names[entry]] |= rows[entry] == chains[chain, member]
        for entry in range(len(rows)):
            item = -1 if used[names[entry]] else position_of(pairs, chain * size + rows[entry])
            if item >= 0:
                best[item] = max(best[item], shares[entry])
    return best


@kernel
def add_max_bonus(scores: Scores, candidate: Rows, bonuses: Scores) -> Rows:
    """Add to each score its greatest positive bonus. Returns the entry that each candidate took, or -1.

    An entry whose candidate is -1 is left out.
    """
    chosen, best_bonus = np.empty(len(scores), np.int64), np.zeros(len(scores), np.float32)
    for item in range(len(scores)):
        chosen[item] = -1
    for entry in range(len(candidate)):
        if candidate[entry] >= 0 and bonuses[entry] > best_bonus[candidate[entry]]:
            chosen[candidate[entry]], best_bonus[candidate[entry]] = entry, bonuses[entry]
    for item in range(len(scores)):
        scores[item] += best_bonus[item]
    return chosen


@kernel
def softmax_top_k(scores: Scores, starts: Rows, stops: Scores, count: int) -> tuple[Rows, Rows, Scores]:
    """Return each chain's best candidates: the chain, the candidate, and p = exp(s) / (exp(stop) + Σ exp(s))."""
    chains, best = np.empty(len(scores), np.int64), np.empty(len(scores), np.int64)
    probabilities, size = np.empty(len(scores), np.float32), 0
    for chain in range(len(stops)):
        chain_scores = scores[starts[chain] : starts[chain + 1]]
        top_items = top_rows(chain_scores, count)
        top = max(chain_scores[top_items[0]], stops[chain]) if len(chain_scores) else stops[chain]
        total = np.exp(stops[chain] - top)
        for score in chain_scores:
            total += np.exp(score - top)
        for item in top_items:
            chains[size], best[size] = chain, starts[chain] + item
            probabilities[size] = np.exp(chain_scores[item] - top) / total
            size += 1
    return chains[:size], best[:size], probabilities[:size]
