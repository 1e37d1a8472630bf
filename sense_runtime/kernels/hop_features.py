"""The measures of a step's candidates. Each belongs to one chain of a beam, and `chain_of` says which."""

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, Mask, Role, Rows, Scores, Vectors
from sense_runtime.kernels.compile import kernel, part
from sense_runtime.kernels.dense_scores import top_rows
from sense_runtime.kernels.intrinsics import prefetch
from sense_runtime.kernels.lookups import place_of
from sense_runtime.kernels.objective import dot

LINK_MEASURES = (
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
_ROWS_AHEAD = 2
_SIEVE = np.uint64(4095)


@kernel
def vector_measures(
    vectors: Vectors, documents: NDArray[np.int32], rows: Rows, chain_of: Rows, query: Vectors, chains: Vectors
) -> Scores:
    """Six rows: the cosine to the query; the same with the passages on either side; 1 if it opens its document; the
    cosines to the two parts of the query; and the greatest cosine to a passage of its chain.

    `chains` has a matrix for each chain, of the two parts and then the passages. At the start it has no rows.
    """
    measures = np.zeros((6, len(rows)), np.float32)
    for item in range(len(rows)):
        prefetch(vectors, rows[min(item + _ROWS_AHEAD, len(rows) - 1)])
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
        measures[0, item], measures[1, item], measures[2, item] = cosine, in_context, before == row
        chain = chains[chain_of[item]]
        for member in range(len(chain)):
            cosine = dot(vectors, row, chain, member)
            measures[min(3 + member, 5), item] = max(cosine, measures[5, item]) if member > 2 else cosine
    return measures


@kernel
def title_shares(
    starts: Rows, titles: Keys, rows: Rows, chain_of: Rows, asked: Keys, ends: Rows, covered: Keys
) -> Scores:
    """Three rows: the share of a title's terms that are only asked, that are only in the chain, and that are both.

    Chain c's terms are covered[ends[c] : ends[c + 1]], ascending like those asked.
    """
    shares = np.zeros((3, len(rows)), np.float32)
    # Most terms are in neither list, which one look at their low bits shows.
    maybe = np.zeros((len(ends), int(_SIEVE) + 1), np.bool_)
    for chain in range(len(ends) - 1):
        for key in covered[ends[chain] : ends[chain + 1]]:
            maybe[chain, key & _SIEVE] = True
        for key in asked:
            maybe[chain, key & _SIEVE] = True
    for item in range(len(rows)):
        first, last, chain = starts[rows[item]], starts[rows[item] + 1], chain_of[item]
        for place in range(first, last):
            if maybe[chain, titles[place] & _SIEVE]:
                is_asked = place_of(asked, titles[place]) >= 0
                is_covered = place_of(covered[ends[chain] : ends[chain + 1]], titles[place]) >= 0
                if is_asked or is_covered:
                    shares[int(is_covered) + int(is_asked and is_covered), item] += 1 / (last - first)
    return shares


@kernel
def unused_name_shares(pairs: Rows, size: int, chains: Rows, names: Rows, rows: Rows, shares: Scores) -> Scores:
    """For each candidate, chain * size + row: the greatest share among the names that it bears and its chain does not.

    Row rows[i] bears the name names[i], whose share is shares[i].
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
                item = _find(pairs, chain * size + rows[entry])
                if item >= 0:
                    best[item] = max(best[item], shares[entry])
    return best


@part
def _find(ascending: Rows, wanted: int) -> int:
    start, left = 0, len(ascending)
    while left > 1:
        half = left >> 1
        start += half if ascending[start + half] <= wanted else 0
        left -= half
    return start if left and ascending[start] == wanted else -1


@kernel
def link_measures(
    name: Rows,
    far: Rows,
    holders: Rows,
    subjects: Rows,
    roles: NDArray[np.int8],
    in_query: Mask,
    cues: Scores,
    places: NDArray[np.int32],
) -> Scores:
    """A row for each of LINK_MEASURES. The first four arguments are by link, and the rest by its name."""
    measures = np.empty((len(LINK_MEASURES), len(name)), np.float32)
    for link in range(len(name)):
        near = roles[name[link]]
        mentioned, to_subject = near > Role.ALIAS, far[link] <= Role.ALIAS
        measures[0, link], measures[1, link] = mentioned and to_subject, not mentioned and not to_subject
        measures[2, link], measures[3, link] = mentioned and not to_subject, not mentioned and to_subject
        if link and name[link] == name[link - 1]:
            measures[4, link], measures[11, link] = measures[4, link - 1], measures[11, link - 1]
        else:
            measures[4, link], measures[11, link] = np.log(holders[link]), np.log1p(places[name[link]])
        measures[5, link] = np.log(subjects[link]) if to_subject else 0
        measures[6, link] = mentioned and not to_subject and subjects[link] > 0
        measures[7, link] = int(near == Role.PART) + int(far[link] == Role.PART)
        measures[8, link] = int(near == Role.PLAIN_WORDS) + int(far[link] == Role.PLAIN_WORDS)
        measures[9, link], measures[10, link] = mentioned and in_query[name[link]], min(cues[name[link]], 2)
    return measures


@kernel
def cues_before(
    starts: Rows,
    cues: NDArray[np.uint16],
    rows: Rows,
    places: NDArray[np.int32],
    sought: NDArray[np.uint16],
    reach: int,
) -> Scores:
    """How many of the `reach` words before word places[i] of passage rows[i] have a cue that is sought."""
    counts = np.zeros(len(rows), np.float32)
    for item in range(len(rows)):
        first = starts[rows[item]]
        for word in range(first + max(places[item] - reach, 0), min(first + places[item], starts[rows[item] + 1])):
            for cue in sought:
                counts[item] += cue == cues[word]
    return counts


@kernel
def add_best(scores: Scores, candidate: Rows, worth: Scores) -> Rows:
    """Adds to each score the most that an entry offers it, if that is above zero. Returns those entries, or -1."""
    taken, offered = np.empty(len(scores), np.int64), np.zeros(len(scores), np.float32)
    for item in range(len(scores)):
        taken[item] = -1
    for entry in range(len(candidate)):
        if worth[entry] > offered[candidate[entry]]:
            taken[candidate[entry]], offered[candidate[entry]] = entry, worth[entry]
    for item in range(len(scores)):
        scores[item] += offered[item]
    return taken


@kernel
def likeliest_choices(scores: Scores, starts: Rows, stops: Scores, count: int) -> tuple[Rows, Rows, Scores]:
    """Each chain's best candidates: the chain, the candidate, and its softmax among that chain's and stopping."""
    chains, best = np.empty(len(scores), np.int64), np.empty(len(scores), np.int64)
    chances, held = np.empty(len(scores), np.float32), 0
    for chain in range(len(stops)):
        own = scores[starts[chain] : starts[chain + 1]]
        leaders = top_rows(own, count)
        top = max(own[leaders[0]], stops[chain]) if len(own) else stops[chain]
        total = np.exp(stops[chain] - top)
        for score in own:
            total += np.exp(score - top)
        for leader in leaders:
            chains[held], best[held], chances[held] = chain, starts[chain] + leader, np.exp(own[leader] - top) / total
            held += 1
    return chains[:held], best[:held], chances[:held]
