"""The hand-set weights and defaults of navigation. None is an angle or a cosine, so they hold for any embedder."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NavigationWeights:
    blend: float = 0.85
    """The share of words and links in a blended score. Geometry alone ranks poorly, so it mostly breaks ties."""
    mmr: float = 0.7
    """MMR's λ: the weight of relevance against diversity."""
    drift_bonus: float = 4.0
    """In log-odds, for lying near a concept or cluster that the session has moved all the way to."""
    own_document: float = 4.0
    """In log-odds, for being in the long document that the session stands in."""
    expanded_novelty: float = 0.3
    """The default novelty of an expanded look."""
    side_directions: float = 0.15
    """What lying along another direction adds in an expanded look, against 1 for the query's own subject."""

    focus_share: float = 0.02
    """The share of all passages that a focused cone holds."""
    focus_floor: float = 0.15
    """How far from an unrelated question's cosine towards 1 a passage must be for `sense_focus` to show it."""
    zoom_shares: tuple[float, ...] = (0.2, 0.05, 0.01)
    """The share of all passages that each stage of a zoom holds."""
    zoom_feedback: float = 1.0
    """The pull of a stage's best hits on the next stage's direction, against 1 for the direction so far."""
    zoom_blend: float = 0.85
    """In a zoom, the share of the affinity to the query against the cone's own score."""
    joint: float = 0.9
    """In an intersection, the share of a score that comes from suiting every concept, not just from being in view."""
    joint_floor: float = 0.05
    """Added to each affinity before they are multiplied, so that a tie to one concept alone counts for something."""
    repeated_cones: float = 0.9
    """Where nothing is in every cone, the factor on a score for each better hit that is in just the same cones."""
    path_bias: float = 0.3
    """How much more than half a path's first step favours its start, and its last its end."""
    fair_match: float = 0.02
    """The odds against an end's best match from which a long document is taken to hold that end too."""
    repeated_title: float = 0.6
    """The factor on a document's score for each time that its title is already on the path."""

    surely_named: float = 0.5
    """The sureness from which a query's word is taken to pick a long document, and not a subject within it."""
    one_of_many: float = 0.05
    """A named document with at most this share of the passages is related to others as a whole."""
    cosine_share: float = 0.5
    """In an affinity, the share of the cosine against that of the keywords."""
    link_share: float = 0.5
    """In an affinity, the share of links against that of the cosine and keywords together."""
    shared_name: float = 0.6
    """Two passages that only mention one name are less surely related than where one is about it."""
    weak_mention: float = 0.7
    """The factor for each end of a link at which the name is in lower case, or inside a longer one."""
    same_parent: float = 0.9
    """What a passage inherits of its parent's best link."""
    in_view: float = 0.25
    """The affinity from which a passage is in a concept's cone, where no angle is given."""


WEIGHTS = NavigationWeights()
