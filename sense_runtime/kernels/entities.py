"""The entity index: from a passage to its names, from a name to its passages, and the links that they make."""

import numpy as np

from sense_runtime.kernels.arrays import Keys, Mask, MentionRole, Rows, Scores
from sense_runtime.kernels.compile import kernel
from sense_runtime.kernels.lookups import interpolation_search
from sense_runtime.kernels.segments import Cues, Segments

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
    "link_from_earlier",
    "link_deep",
)
# The rows of what `mentions_in` returns beside the keys.
OWNER, ROLE, POSITION, CUES = range(4)
_CUE_WORDS = 4


@kernel
def mentions_in(segments: Segments, rows: Rows, cues: Cues) -> tuple[Keys, Rows]:
    """The key of each name in these passages, and a column for it: an index into `rows`, its role, its word position,
    and how many of the `cues` are among the few words before it."""
    starts = np.zeros(len(rows) + 1, np.int64)
    for segment in segments:
        for owner in range(len(rows)):
            if segment.start <= rows[owner] < segment.stop:
                row = rows[owner] - segment.start
                starts[owner + 1] = segment.mentions_starts[row + 1] - segment.mentions_starts[row]
    for owner in range(len(rows)):
        starts[owner + 1] += starts[owner]
    keys, found = np.empty(starts[-1], np.uint64), np.zeros((4, starts[-1]), np.int64)
    for segment in segments:
        for owner in range(len(rows)):
            if segment.start <= rows[owner] < segment.stop:
                row = rows[owner] - segment.start
                first, end = segment.cues_starts[row], segment.cues_starts[row + 1]
                for name in range(starts[owner], starts[owner + 1]):
                    entry = segment.mentions_starts[row] + name - starts[owner]
                    keys[name], position = segment.mentions[entry], segment.mention_positions[entry]
                    found[OWNER, name], found[ROLE, name] = owner, segment.mention_roles[entry]
                    found[POSITION, name] = position
                    for word in range(first + max(position - _CUE_WORDS, 0), min(first + position, end)):
                        for cue in range(len(cues)):
                            found[CUES, name] += cues[cue] == segment.cues[word]
    return keys, found


@kernel
def name_postings(segments: Segments, keys: Keys, subjects_only: Mask, limit: int) -> Rows:
    """A column for each posting: the name, the row, the role, and the name's counts of passages and of subjects.

    A name that is `subjects_only`, or in more than `limit` passages, leads only to those about it, `limit` a segment.
    """
    places, totals = np.empty((len(segments), len(keys)), np.int64), np.zeros((2, len(keys)), np.int64)
    for number, segment in enumerate(segments):
        for name in range(len(keys)):
            at = places[number, name] = interpolation_search(segment.name_keys, keys[name])
            if at >= 0:
                totals[0, name] += segment.name_counts[at]
                totals[1, name] += segment.name_subjects[at]
    lengths, total = np.zeros((len(segments), len(keys)), np.int64), 0
    for number, segment in enumerate(segments):
        for name in range(len(keys)):
            at = places[number, name]
            if at >= 0:
                is_limited = subjects_only[name] or totals[0, name] > limit
                lengths[number, name] = min(segment.name_subjects[at], limit) if is_limited else segment.name_counts[at]
                total += lengths[number, name]
    found, column = np.empty((5, total), np.int64), 0
    for number, segment in enumerate(segments):
        for name in range(len(keys)):
            for step in range(lengths[number, name]):
                entry = segment.name_offsets[places[number, name]] + step
                found[0, column], found[1, column] = name, segment.start + segment.name_rows[entry]
                found[2, column] = segment.name_roles[entry]
                found[3, column], found[4, column] = totals[0, name], totals[1, name]
                column += 1
    return found


@kernel
def entity_links(
    segments: Segments, chains: Rows, phrases: Keys, cues: Cues, limit: int, size: int
) -> tuple[Rows, Rows, Scores]:
    """For each link from a chain's passages: chain * size + the row that it leads to, the position in the chain that it
    leaves, and a column of `LINK_FEATURES`. `phrases` are the query's, sorted."""
    length = chains.shape[1]
    keys, mentions = mentions_in(segments, chains.reshape(-1), cues)
    # Plain words lead only to the passages about them. Others that share them are found by their rare terms.
    is_plain = np.empty(len(keys), np.bool_)
    for name in range(len(keys)):
        is_plain[name] = mentions[ROLE, name] == MentionRole.PLAIN_WORDS
    found = name_postings(segments, keys, is_plain, limit)
    pairs, origins = np.empty(found.shape[1], np.int64), np.empty(found.shape[1], np.int64)
    features = np.empty((len(LINK_FEATURES), len(pairs)), np.float32)
    count = late = 0.0
    in_query = False
    for link in range(len(pairs)):
        name, target, subjects = found[0, link], found[2, link], found[4, link]
        if not link or name != found[0, link - 1]:
            count, late = np.log(found[3, link]), np.log1p(mentions[POSITION, name])
            in_query = interpolation_search(phrases, keys[name]) >= 0
        pairs[link] = mentions[OWNER, name] // length * size + found[1, link]
        origins[link], source = mentions[OWNER, name] % length, mentions[ROLE, name]
        mentioned, to_subject = source > MentionRole.ALIAS, target <= MentionRole.ALIAS
        features[0, link], features[1, link] = mentioned and to_subject, not mentioned and not to_subject
        features[2, link], features[3, link] = mentioned and not to_subject, not mentioned and to_subject
        features[4, link], features[5, link] = count, np.log(subjects) if to_subject else 0
        features[6, link] = mentioned and not to_subject and subjects > 0
        features[7, link] = int(source == MentionRole.PART) + int(target == MentionRole.PART)
        features[8, link] = int(source == MentionRole.PLAIN_WORDS) + int(target == MentionRole.PLAIN_WORDS)
        features[9, link], features[10, link] = mentioned and in_query, min(mentions[CUES, name], 2)
        features[11, link], features[12, link], features[13, link] = late, origins[link] < length - 1, length > 1
    return pairs, origins, features
