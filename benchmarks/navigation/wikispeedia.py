"""Wikipedia articles, with tasks that follow from their categories and from the links that their authors made.

Labels use every link, whether or not its words are in the text that is kept. Choosing links by what the text shows
would favour systems that follow mentions.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import combinations, islice
from urllib.parse import unquote

from benchmarks import data
from benchmarks.navigation.corpus import Item, LinkedCorpus, Subject
from benchmarks.navigation.tasks import (
    CONNECTION,
    EXPLORATION,
    INTERSECTION,
    MULTI_HOP,
    SINGLE_HOP,
    TASKS_PER_TYPE,
    Task,
    TaskWriter,
)

WORDS = 1_200

# The categories that the articles were drawn from, with what a person would call them.
_SUBJECTS = {
    "Business_Studies.Business": "business",
    "Business_Studies.Economics": "economics",
    "Design_and_Technology.Architecture": "architecture",
    "Design_and_Technology.Engineering": "engineering",
    "Geography.Climate_and_the_Weather": "climate and weather",
    "Geography.Geology_and_geophysics": "geology",
    "History.Ancient_History_Classical_History_and_Mythology": "ancient history",
    "History.General_history": "general history",
    "History.Military_History_and_War": "military history",
    "Science.Biology": "biology",
    "Science.Chemistry": "chemistry",
    "Science.Physics": "physics",
}
_SEED = 7
# So that a fixed list of much-linked articles cannot answer a task type.
_MAX_USES = 4


def load(words: int = WORDS) -> tuple[LinkedCorpus, list[Task]]:
    corpus = _corpus(words)
    writer = TaskWriter(corpus, _SEED)
    titles = writer.rng.sample(sorted(corpus.items), len(corpus.items))
    pairs = list(combinations(titles, 2))
    writer.rng.shuffle(pairs)
    _single_hops(corpus, writer, titles)
    _multi_hops(corpus, writer, titles)
    _explorations(corpus, writer, titles[::-1])
    _connections(corpus, writer, pairs)
    _intersections(corpus, writer, pairs)
    return corpus, writer.tasks


def opening(article: str, words: int) -> str:
    """The paragraphs up to the one that reaches `words`, from after the line that gives the article's categories."""
    paragraphs = [" ".join(paragraph.split()) for paragraph in re.split(r"\n\s*\n", article)]
    start = next(number for number, paragraph in enumerate(paragraphs, 1) if "Related subjects" in paragraph)
    kept: list[str] = []
    for paragraph in paragraphs[start:]:
        if words <= 0 or paragraph.startswith("Retrieved from"):
            break
        kept.append(paragraph)
        words -= len(paragraph.split())
    return "\n\n".join(kept)


def _title(name: str) -> str:
    return unquote(name).replace("_", " ")


def _rows(name: str) -> Iterator[list[str]]:
    lines = data.file(f"wikispeedia/{name}").read_text(encoding="utf-8").splitlines()
    return (line.split("\t") for line in lines if line and not line.startswith("#"))


def _corpus(words: int) -> LinkedCorpus:
    subjects: dict[str, dict[Subject, None]] = {}
    for name, category in _rows("categories.tsv"):
        domain, *below = category.split(".")[1:3]
        if subject := _SUBJECTS.get(".".join([domain, *below])):
            subjects.setdefault(_title(name), {})[Subject(domain, subject)] = None
    items = {}
    for name, path in data.files("wikispeedia/articles/").items():
        title = _title(name.removesuffix(".txt"))
        items[title] = Item(title, opening(path.read_text(encoding="utf-8"), words), tuple(subjects[title]))
    links = [(_title(start), _title(end)) for start, end in _rows("links.tsv")]
    return LinkedCorpus(
        items, [(start, end) for start, end in links if start in items and end in items and start != end]
    )


def _single_hops(corpus: LinkedCorpus, writer: TaskWriter, titles: list[str]) -> None:
    """An article, and those that share a subject and a link with it."""
    close = {
        title: {other for other in corpus.neighbours[title] if _share_a_subject(corpus, title, other)}
        for title in titles
    }
    for title in islice((title for title in titles if len(close[title]) >= 4), TASKS_PER_TYPE):
        writer.add(SINGLE_HOP, [title], close[title] | {title})


def _multi_hops(corpus: LinkedCorpus, writer: TaskWriter, titles: list[str]) -> None:
    """An article, and those of another subject that it links to."""
    subjects = [Subject(category.split(".")[0], name) for category, name in _SUBJECTS.items()]
    uses: Counter[str] = Counter()
    for title in titles:
        for subject in writer.rng.sample(subjects, len(subjects)):
            reached = corpus.targets[title] & corpus.members(subject)
            fits = subject not in corpus.items[title].subjects and 2 <= len(reached) <= 6
            if fits and writer.count(MULTI_HOP) < TASKS_PER_TYPE and _take(uses, reached):
                writer.add(MULTI_HOP, [title, subject.name], reached | {title}, [title], "multi-hop by subject")
                break


def _explorations(corpus: LinkedCorpus, writer: TaskWriter, titles: list[str]) -> None:
    """An article whose links span many subjects, but are too few to be met by chance."""
    for title in titles:
        around = corpus.neighbours[title] | {title}
        spread = len({corpus.items[other].subjects[0] for other in around})
        if spread >= 5 and len(around) <= 30 and writer.count(EXPLORATION) < TASKS_PER_TYPE:
            writer.add(EXPLORATION, [title], around)


def _connections(corpus: LinkedCorpus, writer: TaskWriter, pairs: list[tuple[str, str]]) -> None:
    """Articles of different domains with no link between them, and a few that are linked with both."""
    uses: Counter[str] = Counter()
    for first, second in pairs:
        bridges = corpus.neighbours[first] & corpus.neighbours[second]
        apart = second not in corpus.neighbours[first] and not (
            corpus.items[first].domains & corpus.items[second].domains
        )
        if apart and 2 <= len(bridges) <= 6 and _take(uses, bridges | {first, second}):
            writer.add_connection((first, second), (first, second))
            if writer.count(CONNECTION) == TASKS_PER_TYPE:
                return


def _intersections(corpus: LinkedCorpus, writer: TaskWriter, pairs: list[tuple[str, str]]) -> None:
    """Articles of different subjects, and those that link to both. One that links to the other is about both too."""
    about = {title: {start for start, end in corpus.links if end == title} | {title} for title in corpus.items}
    uses: Counter[str] = Counter()
    for first, second in pairs:
        both = about[first] & about[second]
        apart = not _share_a_subject(corpus, first, second)
        if apart and 3 <= len(both - {first, second}) <= 8 and _take(uses, both | {first, second}):
            writer.add(INTERSECTION, (first, second), both, (first, second))
            if writer.count(INTERSECTION) == TASKS_PER_TYPE:
                return


def _share_a_subject(corpus: LinkedCorpus, first: str, second: str) -> bool:
    return not set(corpus.items[first].subjects).isdisjoint(corpus.items[second].subjects)


def _take(uses: Counter[str], titles: Collection[str]) -> bool:
    """Counts a use of each article, unless one of them is used up."""
    if free := all(uses[title] < _MAX_USES for title in titles):
        uses.update(titles)
    return free
