"""The tasks on the generated corpus."""

from benchmarks.navigation.corpus import LinkedCorpus, Subject, wording
from benchmarks.navigation.generator import SEED, Generator
from benchmarks.navigation.tasks import (
    EXPLORATION,
    INTERSECTION,
    MULTI_HOP,
    SINGLE_HOP,
    TASKS_PER_TYPE,
    Task,
    TaskWriter,
)

# People ask with a subject's well-known words, not its obscure ones.
_KNOWN_TERMS = 3
_TOPICS = ("{name}", "{0} in {name}", "{0} {1} in {name}", "{0} {1}", "{0} {1} with {2}")


def load() -> tuple[LinkedCorpus, list[Task]]:
    made = Generator()
    corpus, writer = made.corpus, TaskWriter(made.corpus, SEED)

    def topic(subject: Subject) -> str:
        known = writer.rng.sample(made.terms[subject][:_KNOWN_TERMS], _KNOWN_TERMS)
        return writer.rng.choice(_TOPICS).format(*known, name=subject.name)

    def item(title: str) -> str:
        return writer.rng.choice([f"the {title}", f"the {title} in {corpus.items[title].subjects[0].name}"])

    for subject in made.terms:
        members = corpus.members(subject)
        writer.add(SINGLE_HOP, [topic(subject)], members)
        writer.add(EXPLORATION, [topic(subject)], members.union(*(corpus.neighbours[title] for title in members)))
    for start in writer.rng.sample(list(corpus.items), len(corpus.items)):
        if (number := writer.count(MULTI_HOP)) == TASKS_PER_TYPE:
            break
        chain, phrase = [start], item(start)
        for _ in range(2 if number % 3 == 2 else 1):
            relation, end = writer.rng.choice(list(made.references[chain[-1]].items()))
            phrase = writer.rng.choice(wording()["relations"][relation]["asked"]).format(phrase)
            chain.append(end)
        if len(set(chain)) == len(chain):
            writer.add(MULTI_HOP, [phrase], chain, [start])
    for ends in made.connections:
        writer.add_connection(ends, [item(end) for end in ends])
    for first, second in made.crossings:
        writer.add(INTERSECTION, [topic(first), topic(second)], corpus.members(first) & corpus.members(second))
    return corpus, writer.tasks
