"""Tells which end of a key from a table to itself, such as `reports_to`, a named row is at."""

from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.wording import ENGLISH


def fills_role(sentence: Sentence, role_at: int, name_at: int) -> bool:
    """Whether the name is the manager's, and not that of whoever has one. Both places are counted in tokens."""
    before, word, after = (
        sentence.tokens[at].text if 0 <= at < len(sentence) else "" for at in range(role_at - 1, role_at + 2)
    )
    follows = name_at > role_at
    if after in ENGLISH.words("beforeRoleFillers"):
        return follows  # "Reports to Ann", "managed by Ann"
    is_owner = follows and after in ENGLISH.words("beforeOwners")
    if word.endswith(tuple(ENGLISH.words("agentEndings"))):
        return not is_owner if follows else before in ENGLISH.words("beforeRoles")  # "Whose boss is Ann"
    return is_owner or not follows  # "The reports of Ann", "Ann manages"
