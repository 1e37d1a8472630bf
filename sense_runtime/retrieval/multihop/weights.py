"""The features of multi-hop search. Their weights, in log-odds, are in weights.json.

`python -m benchmarks fit chains` writes that file. A "share" of the query weights each of its terms by IDF.
"""

from pathlib import Path

from sense_runtime.retrieval.linear_model import load_weights

WEIGHTS_FILE = Path(__file__).with_suffix(".json")

# Set, and not fitted, since the fitted corpora have hardly a question that names its document or words a term otherwise
# than its answer does. A name is all but decisive, and a term's other form counts as the term.
FIXED = ("other_document", "other_form")

# Of any passage of a chain.
_PASSAGE_FEATURES = {
    "other_document": "How much more surely the query names another long document, cubed so that a doubt costs little.",
    "other_form": "BM25 of the long forms of the query's abbreviations, and of the abbreviations of its phrases.",
    "coverage": "The share of the query's terms that it holds. BM25 alone rewards one term repeated.",
    "context_gain": "How much nearer the query it is when read with the passages on either side.",
    "opens_document": "It is the first passage of its document, where a subject is introduced.",
    "query_entity_share": "The share of the query in one multi-word name that it mentions. BM25 ignores word order.",
    "title_in_query": "The share of its title that is in the query, and not yet in the chain.",
    # These five count only while their sum is above zero.
    "entity_match": "The query names the passage's subject.",
    "entity_partial": "That name is only part of a longer one in the query.",
    "entity_share": "The share of the query that the name takes up, which BM25 has already rewarded.",
    "entity_frequency": "The log of how many passages hold the name. A common one may not be meant as a name.",
    "entity_subjects": "The log of how many passages are about it, since they share the credit.",
}

# Of the passage that a chain starts from.
_FIRST_HOP_FEATURES = _PASSAGE_FEATURES | {
    "bm25": "BM25 over the best of any passage, without the words that name a document.",
    "cosine": "Cosine to the query, less the best, over the distance from the mean cosine to 1.",
    "table": "The share of its text that is a table.",
    "table_for_figure": "The same, if the query asks for a figure or holds one.",
    "in_sentence": "The greatest share of the query within about a sentence.",
    "in_text": "The share in its text, without its title and headings, matching words by their first letters.",
    "bigrams": "The share of the query's adjacent words that it has together and in order.",
    # The same share of a longer query is more evidence, so these three are multiplied by the log of its length.
    "bm25_if_long": "`bm25` again.",
    "coverage_if_long": "`coverage` again.",
    "bigrams_if_long": "`bigrams` again.",
}

# Of the next passage of a chain, and of ending the chain instead.
_NEXT_HOP_FEATURES = _PASSAGE_FEATURES | {
    "hybrid": "BM25 and cosine, fused.",
    "bm25": "BM25 of the whole query. It cancels the part of `hybrid` that the chain has already earned.",
    "uncovered_bm25": "BM25 of the query terms that the chain has not covered.",
    "uncovered_bm25_ratio": "The same over the best of any passage, so that a last few terms still count.",
    "uncovered_cosine": "Cosine to passages that hold the query terms which the chain has not covered.",
    "covered_cosine": "The same for the terms that it has covered. It cancels their part of `hybrid`.",
    "similarity": "Cosine to the nearest passage of the chain.",
    "similarity_squared": "Its square, since a near copy adds nothing.",
    "similarity_deep": "`similarity` again after the first link, when a chain has less need of more of the same.",
    "shared_terms": "Rare terms in common with the chain's last passage, which link where no name does.",
    "title_in_chain": "The share of its title that is in the chain and not in the query.",
    "title_from_both": "Its title draws on both, as `Rivers of Peru` does on a question on rivers and a text on Peru.",
    "title_covered": "The share of its title that is in both the query and the chain.",
    "same_document": "It is from a document of the chain, so it adds nothing new.",
    # Of an entity link. A passage earns its best link, and only while the sum of these is above zero.
    "forward": "The chain mentions the passage's subject.",
    "backward": "The passage mentions the chain's subject.",
    "shared_name": "Both mention the same entity.",
    "same_subject": "Both are about the same entity.",
    "link_count": "The log of how many passages hold the name.",
    "link_subjects": "The log of how many are about it.",
    "link_has_subject": "A shared name has a passage of its own, so it is a real entity.",
    "link_in_part": "The number of ends at which the name is inside a longer one.",
    "link_in_lower_case": "The number of ends at which it is not written as a name.",
    "link_in_query": "The query already holds the name, so it is not a bridge entity.",
    "link_after_cue": "Query words stand just before the mention, as `built by` does before a builder.",
    "link_late": "The log of how far into the passage the mention is. Defining facts come first.",
    "link_from_earlier": "The link leaves an earlier passage of the chain, not its last.",
    "link_deep": "The chain has two passages or more, and so has more links that lead nowhere.",
    "link_similarity": "`similarity` again, which a link has already accounted for.",
    # Of ending the chain, which competes with every candidate in the softmax.
    "stop": "The bias.",
    "stop_uncovered": "The log of how many query terms are not covered.",
    "stop_length": "The log of the query's length in words. A few keywords rarely describe a chain.",
    "stop_question": "The query is worded as a question, not as a statement or keywords.",
    "stop_named": "The chain starts at a passage that the query names, so the query asks for something beyond it.",
    "stop_coverage": "The share of the query that the chain covers.",
    "stop_names": "The log of how many of the query's words are capitalized. Chains run between named things.",
    "stop_subject": "The query names the subject of some passage.",
    "stop_deep": "The chain has two passages or more.",
}

FIRST_HOP, NEXT_HOP = load_weights(WEIGHTS_FILE, first_hop=_FIRST_HOP_FEATURES, next_hop=_NEXT_HOP_FEATURES)
