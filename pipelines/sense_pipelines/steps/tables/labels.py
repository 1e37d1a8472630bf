"""Finds each table's label columns: those that hold a row's human-readable name."""

from sense_pipelines.sources.word_lists import word_list
from sense_runtime.artifacts.catalog import Table
from sense_runtime.text.words import name_key

# Names are mostly unique. Values that repeat more than this are a category, such as a job title.
_MIN_DISTINCT_SHARE = 0.5


def label(table: Table) -> tuple[str, ...]:
    if table.label:
        return table.label
    linking = {column for key in table.foreign_keys for column in key.columns} - set(table.primary_key)
    texts = {name_key(one.name): one for one in table.columns if one.is_text and one.name not in linking}
    own = name_key(table.name)
    prefixes = ("", own, own.rpartition(" ")[2])

    def called(kind: str) -> list[str]:
        keys = (f"{prefix} {name_key(word)}".strip() for word in word_list(kind) for prefix in prefixes)
        return [key for key in keys if key in texts]

    if (first := called("firstNames")) and (last := called("lastNames")):
        return texts[first[0]].name, texts[last[0]].name
    # A column such as `company_name` names the row when it comes early; later ones describe something else.
    qualified = [key for key in texts if key.endswith(" " + name_key(word_list("names")[0]))]
    leading = [key for key in qualified if texts[key] in table.columns[:3]]
    for key in (*called("names"), *([own] if own in texts else []), *leading):
        if texts[key].distinct >= _MIN_DISTINCT_SHARE * (table.rows - texts[key].nulls):
            return (texts[key].name,)
    return ()
