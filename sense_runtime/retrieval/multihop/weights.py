"""The weights of multi-hop search, in units of log-odds. `python -m benchmarks fit chains` derives them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StartWeights:
    """For the passage that a chain starts from."""

    hybrid: float = 4.96
    """BM25 and cosine, fused."""
    coverage: float = 3.86
    """The share of the query's terms that it holds, by rarity. BM25 alone rewards one term repeated."""
    surroundings: float = 2.55
    """How much nearer the query it is when read with the passages on either side."""
    opening: float = 0.5
    """It opens its document, where a subject is introduced."""
    query_names: float = -1.21
    """The share of the query in one name of several words that it mentions. Keywords ignore their order."""
    title_asked: float = 0.27
    """The share of its title that is in the query, and not yet in the chain."""

    named: float = 8.67
    """The query names what it is about. This and the next four count only while their sum is above zero."""
    named_in_part: float = -0.11
    """The name is only part of a longer one in the query."""
    name_share: float = -3.76
    """The share of the query that the name takes up, which keywords have already rewarded."""
    name_count: float = -2.44
    """The log of how many passages hold the name: a common one may not be meant as a name."""
    name_subjects: float = -2.01
    """The log of how many passages are about it, since they share the credit."""


@dataclass(frozen=True)
class StepWeights(StartWeights):
    """For the next passage of a chain, and for ending it instead. The first eleven are those of a start, refitted."""

    hybrid: float = 6.44
    coverage: float = 2.64
    surroundings: float = 3.77
    opening: float = 1.0
    query_names: float = 2.49
    title_asked: float = 1.18
    named: float = 3.75
    named_in_part: float = 0.84
    name_share: float = 1.45
    name_count: float = -0.92
    name_subjects: float = -0.38

    keywords: float = -9.84
    """BM25 of the whole query. It cancels the part of `hybrid` that the chain has already earned."""
    uncovered: float = 5.88
    """BM25 of the terms that the chain has left uncovered."""
    uncovered_rank: float = 1.4
    """The same against the best that any passage reaches, so that a last few terms still count."""
    remainder: float = 0.73
    """Cosine to the words of the query that the chain has left uncovered."""
    answered: float = -3.41
    """Cosine to the words that it has covered. It cancels their part of `hybrid`."""
    likeness: float = 4.18
    """Cosine to the nearest passage of the chain."""
    likeness_squared: float = -4.26
    """A near copy adds nothing."""
    likeness_deep: float = -2.01
    """After a step, a chain has less need of more of the same."""
    shared_terms: float = 0.42
    """Rare terms in common with the last passage, which link where no name does."""
    title_bridging: float = 1.37
    """The share of its title that is in the chain and not in the query."""
    title_joining: float = 1.68
    """Its title takes words from both, as `Rivers of Peru` does from a question on rivers and a text on Peru."""
    title_used: float = 0.66
    """The share of its title that the query asked for and the chain has dealt with."""
    same_document: float = -4.51
    """It is from a document of the chain, so it is no step to something new."""

    forward: float = 11.49
    """The chain mentions what it is about. A passage earns its best link, and only while that is above zero."""
    backward: float = 8.35
    """It mentions what the chain is about."""
    shared_name: float = 8.76
    """Both mention one name."""
    same_subject: float = 6.14
    """Both are about one name."""
    link_count: float = -1.41
    """The log of how many passages hold the name."""
    link_subjects: float = -0.55
    """The log of how many are about it."""
    link_has_subject: float = 0.96
    """A shared name has a passage of its own, so it is a real name."""
    link_in_part: float = -0.88
    """For each end at which the name is inside a longer one."""
    link_in_lower_case: float = -4.7
    """For each end at which it is not written as a name."""
    link_in_query: float = -2.78
    """The query holds the mentioned name already, so it is no bridge."""
    link_after_cue: float = 0.96
    """Words of the query stand just before the mention, as `built by` does before a builder."""
    link_late: float = -0.52
    """The log of how far into the passage the mention is. Defining facts come first."""
    link_from_earlier: float = -0.19
    """The link leaves an earlier passage of the chain, not its last."""
    link_deep: float = -0.57
    """The chain has taken a step already, and so has more links that lead nowhere."""
    link_likeness: float = -2.78
    """`likeness` again, which a link has already accounted for."""

    stop: float = 17.38
    """Against every candidate: a step is taken only as far as it outweighs ending the chain."""
    stop_uncovered: float = -2.13
    """The log of how many terms are left uncovered."""
    stop_length: float = -1.12
    """The log of the query's length in words. A few keywords rarely describe a chain."""
    stop_question: float = -3.55
    """The query is worded as a question, not as a statement or keywords."""
    stop_named: float = -1.68
    """The chain starts at a passage that the query names, and so is asking something beyond it."""
    stop_deep: float = 1.92
    """The chain has taken a step already."""


START = StartWeights()
STEP = StepWeights()
