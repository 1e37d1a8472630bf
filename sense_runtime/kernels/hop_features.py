"""Feature extraction and softmax for multi-hop search. `chain_of` maps each candidate to its chain in the beam."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Mask, MentionRole, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.intrinsics import prefetch
from sense_runtime.kernels.lookups import interpolation_search
from sense_runtime.kernels.objective import dot
from sense_runtime.kernels.top_k import top_rows

LINK_FEATURES = (
    "forward",
    "backward",
    "shared_name",
    "same_subject",
    "link_count",
    "link_subjects",
    "link_has_subject",
    "link_in_part",
    "link_in_lower_case",
    "link_in_query",
    "link_after_cue",
    "link_late",
)
_PREFETCH_AHEAD = 2
_LOW_BITS = np.uint64(4095)


@kernel
def vector_features(
    vectors: Vectors, documents: NDArray[np.int32], rows: Rows, chain_of: Rows, query: Vectors, chains: Vectors
) -> Scores:
    """Six rows: the cosine to the query; the same with the passages on either side; 1 if it opens its document; the
    cosines to the two parts of the query; and the greatest cosine to a passage of its chain.

    `chains` has a matrix for each chain, of the two parts and then the passages. At the start it has no rows.
    """
    features = np.zeros((6, len(rows)), np.float32)
    for item in range(len(rows)):
        prefetch(vectors, rows[min(item + _PREFETCH_AHEAD, len(rows) - 1)])
        row = rows[item]
        before = row - 1 if row > 0 and documents[row - 1] == documents[row] else row
        after = row + 1 if row + 1 < len(vectors) and documents[row + 1] == documents[row] else row
        cosine = in_context = dot(vectors, row, query, 0)
        if before != after:
            along = squared = np.float32(0)
            for column in range(vectors.shape[1]):
                total = vectors[before, column] + vectors[row, column] + vectors[after, column]
                along += total * query[0, column]
                squared += total * total
            in_context = along / max(np.sqrt(squared), np.float32(1e-12))
        features[0, item], features[1, item], features[2, item] = cosine, in_context, before == row
        chain = chains[chain_of[item]]
        for member in range(len(chain)):
            cosine = dot(vectors, row, chain, member)
            features[min(3 + member, 5), item] = max(cosine, features[5, item]) if member > 2 else cosine
    return features


@kernel
def title_overlap(
    starts: Rows, titles: Keys, rows: Rows, chain_of: Rows, query_terms: Keys, ends: Rows, covered: Keys
) -> Scores:
    """Return three rows: the share of a title's terms that is only in the query, only in the chain, and in both.

    Chain c's terms are covered[ends[c] : ends[c + 1]]. They and the query's terms are sorted.
    """
    shares = np.zeros((3, len(rows)), np.float32)
    # Most terms are in neither list, which one look at their low bits shows.
    may_occur = np.zeros((len(ends), int(_LOW_BITS) + 1), np.bool_)
    for chain in range(len(ends) - 1):
        for key in covered[ends[chain] : ends[chain + 1]]:
            may_occur[chain, key & _LOW_BITS] = True
        for key in query_terms:
            may_occur[chain, key & _LOW_BITS] = True
    for item in range(len(rows)):
        first, last, chain = starts[rows[item]], starts[rows[item] + 1], chain_of[item]
        for at in range(first, last):
            if may_occur[chain, titles[at] & _LOW_BITS]:
                in_query_terms = interpolation_search(query_terms, titles[at]) >= 0
                is_covered = interpolation_search(covered[ends[chain] : ends[chain + 1]], titles[at]) >= 0
                if in_query_terms or is_covered:
                    shares[int(is_covered) + int(in_query_terms and is_covered), item] += 1 / (last - first)
    return shares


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
            if not used[names[entry]]:
                pair = chain * size + rows[entry]
                item = np.searchsorted(pairs, pair)
                if item < len(pairs) and pairs[item] == pair:
                    best[item] = max(best[item], shares[entry])
    return best


@kernel
def link_features(
    name: Rows,
    target_roles: Rows,
    passage_counts: Rows,
    subject_counts: Rows,
    roles: NDArray[np.int8],
    in_query: Mask,
    cues: Scores,
    positions: NDArray[np.int32],
) -> Scores:
    """Return a row for each of LINK_FEATURES. The first four arguments are indexed by link, and the rest by entity."""
    features = np.empty((len(LINK_FEATURES), len(name)), np.float32)
    for link in range(len(name)):
        source, target = roles[name[link]], target_roles[link]
        mentioned, to_subject = source > MentionRole.ALIAS, target <= MentionRole.ALIAS
        features[0, link], features[1, link] = mentioned and to_subject, not mentioned and not to_subject
        features[2, link], features[3, link] = mentioned and not to_subject, not mentioned and to_subject
        if link and name[link] == name[link - 1]:
            features[4, link], features[11, link] = features[4, link - 1], features[11, link - 1]
        else:
            features[4, link], features[11, link] = np.log(passage_counts[link]), np.log1p(positions[name[link]])
        features[5, link] = np.log(subject_counts[link]) if to_subject else 0
        features[6, link] = mentioned and not to_subject and subject_counts[link] > 0
        features[7, link] = int(source == MentionRole.PART) + int(target == MentionRole.PART)
        features[8, link] = int(source == MentionRole.PLAIN_WORDS) + int(target == MentionRole.PLAIN_WORDS)
        features[9, link], features[10, link] = mentioned and in_query[name[link]], min(cues[name[link]], 2)
    return features


@kernel
def count_cues_before(
    starts: Rows,
    cues: NDArray[np.uint16],
    rows: Rows,
    positions: NDArray[np.int32],
    query_cues: NDArray[np.uint16],
    window: int,
) -> Scores:
    """Count the query's cues among the `window` words before word positions[i] of passage rows[i]."""
    counts = np.zeros(len(rows), np.float32)
    for item in range(len(rows)):
        first, end = starts[rows[item]], starts[rows[item] + 1]
        for word in range(first + max(positions[item] - window, 0), min(first + positions[item], end)):
            for cue in query_cues:
                counts[item] += cue == cues[word]
    return counts


@kernel
def add_max_bonus(scores: Scores, candidate: Rows, bonuses: Scores) -> Rows:
    """Add to each score its greatest positive bonus. Returns the entry that each candidate took, or -1."""
    chosen, best_bonus = np.empty(len(scores), np.int64), np.zeros(len(scores), np.float32)
    for item in range(len(scores)):
        chosen[item] = -1
    for entry in range(len(candidate)):
        if bonuses[entry] > best_bonus[candidate[entry]]:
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
