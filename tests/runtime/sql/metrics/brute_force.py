"""Random tables with metrics declared on them, and each metric's value worked out in plain Python."""

import csv
import io
import itertools
import random
import statistics
from datetime import date, datetime, timedelta

# By table, its foreign keys. `labels` is a junction table with no key and repeated pairs, and `visits` has no key.
KEYS = {
    "regions": {},
    "buyers": {"region_id": "regions"},
    "goods": {},
    "tags": {},
    "labels": {"good_id": "goods", "tag_id": "tags"},
    "orders": {"buyer_id": "buyers"},
    "lines": {"order_id": "orders", "good_id": "goods"},
    "visits": {"buyer_id": "buyers"},
}
STATUSES = ["open", "it's done", "%", None]


def random_tables(seed):
    rng = random.Random(seed)

    def key(count):
        return rng.choice([*range(1, count), *range(1, count), None, 99])  # The last row has no children.

    def day():  # No row falls in May or June, and the leap day has some.
        first = rng.choice(
            [
                date(2031, 1, 29),
                date(2031, 2, 26),
                date(2031, 4, 1),
                date(2031, 7, 1),
                date(2032, 2, 26),
                date(2033, 2, 26),
            ]
        )
        return None if rng.random() < 0.08 else first + timedelta(days=rng.randrange(5))

    def table(count, **columns):
        return [{"id": n + 1} | {name: make() for name, make in columns.items()} for n in range(count)]

    def keyless(rows):
        return [{name: value for name, value in row.items() if name != "id"} for row in [*rows, *rows[:3]]]

    def one_of(*values):
        return lambda: rng.choice(values)

    def moment():
        return (when := day()) and datetime(when.year, when.month, when.day, rng.randrange(24))

    return {
        "regions": table(4, name=one_of("North", "South", "Nowhere")),
        "buyers": table(7, region_id=lambda: key(4), name=one_of("Ann", "Bo", "Cy", None)),
        "goods": table(6, kind=one_of("tool", "toy", None), price=one_of(1, 2, 5, 8, None)),
        "tags": table(4, name=one_of("red", "new", "big")),
        "labels": keyless(table(9, good_id=lambda: key(6), tag_id=lambda: key(4))),
        "orders": table(24, buyer_id=lambda: key(7), day=day, status=one_of(*STATUSES), fee=one_of(0, 3, 3, 10, None)),
        "lines": table(40, order_id=lambda: key(24), good_id=lambda: key(6), units=one_of(1, 1, 2, 7, None)),
        "visits": keyless(table(16, buyer_id=lambda: key(7), day=moment, minutes=one_of(5, 5, 30))),
    }


class World:
    """The rows, and a metric's value by brute force."""

    def __init__(self, seed, names):
        self.seed = seed
        self.tables, self.name = random_tables(seed), lambda word: names.get(word, word)

    def sql(self, template):
        """With each word in angle brackets as a quoted name."""
        pieces = template.replace(">>", "<<").split("<<")
        return "".join(
            '"' + self.name(one).replace('"', '""') + '"' if at % 2 else one for at, one in enumerate(pieces)
        )

    def column(self, dotted):
        return ".".join(map(self.name, dotted.split("."))) if "." in dotted else dotted

    def pack(self):
        name, files, specs = self.name, {}, {}
        for table, rows in self.tables.items():
            csv.writer(text := io.StringIO()).writerows([map(name, rows[0]), *(row.values() for row in rows)])
            files[f"t/{name(table)}.csv"] = text.getvalue()
            keys = {column: f"{name(parent)}.id" for column, parent in KEYS[table].items()}
            specs[name(table)] = {"primaryKey": ["id"] * ("id" in rows[0]), "foreignKeys": keys}
        metrics = {
            name(metric): {"table": name(table), "sql": self.sql(sql), "where": where and self.sql(where)}
            for metric, (table, sql, where, *_) in METRICS.items()
        }
        semantics = {
            "tables": {name(table): {"time": name("day")} for table in ("orders", "visits")},
            "metrics": metrics | {metric: {"formula": self.sql(sql)} for metric, (sql, *_) in FORMULAS.items()},
            "segments": {
                key: {"table": name(table), "where": self.sql(sql)} for key, (table, sql, _) in SEGMENTS.items()
            },
        }
        return files, {"sources": {"s": {"type": "tables", "path": "t", "tables": specs}}, "semantics": semantics}

    def parent(self, table, row, *path):
        """The row that keys lead to through these tables, or an empty one."""
        for parent in path:
            column = next(column for column, target in KEYS[table].items() if target == parent)
            table, row = parent, next((one for one in self.tables[parent] if one["id"] == row.get(column)), {})
        return row

    def children(self, table, row, child):
        column = next(column for column, target in KEYS[child].items() if target == table)
        return [one for one in self.tables[child] if row and one[column] == row["id"]]

    def joined(self, table, row, wanted, came_from=None):
        """Every way to put the row beside a row of each wanted table, which is empty where it has none."""
        choices = [[{table: row}]]
        for other in neighbours(table):
            if other != came_from and not wanted.isdisjoint(branch(other, table)):
                rows = (
                    [self.parent(table, row, other)]
                    if other in KEYS[table].values()
                    else self.children(table, row, other)
                )
                choices.append([way for one in rows or [{}] for way in self.joined(other, one, wanted, table)])
        return [{key: one for part in parts for key, one in part.items()} for parts in itertools.product(*choices)]

    def groups(self, metric, request, move=None):
        """The values that the metric aggregates in each group. `move` takes a day to the one it is compared with."""
        table, _, _, holds, value, _ = METRICS[metric]
        filters, by = dict(request["filter"]), request["by"]
        span = filters.pop("time", None)
        wanted = {name.split(".")[0] for name in (*by, *filters)} | {SEGMENTS[one][0] for one in request["segments"]}
        found = {}
        for row in (row for row in self.tables[table] if holds(self, row)):
            day = (self.parent(table, row, "orders") if table == "lines" else row).get("day")
            day = day.date() if isinstance(day, datetime) else day
            if move and not (day := day and move(day)):
                continue
            keys = {
                tuple(cell(way, name) if "." in name else start_of(name, day) for name in by)
                for way in self.joined(table, row, wanted)
                if all(passes(cell(way, name), condition) for name, condition in filters.items())
                and all(
                    way[SEGMENTS[one][0]] and SEGMENTS[one][2](self, way[SEGMENTS[one][0]])
                    for one in request["segments"]
                )
            }
            for key in keys if not span or passes(day and day.isoformat(), span) else ():
                found.setdefault(key, []).append(value(self, row))
        return found


def neighbours(table):
    return [*KEYS[table].values(), *(child for child, keys in KEYS.items() if table in keys.values())]


def branch(table, came_from):
    return {table}.union(*(branch(other, table) for other in neighbours(table) if other != came_from))


def cell(way, dotted):
    table, column = dotted.split(".")
    return way[table].get(column)


def passes(value, condition):
    if value is None:
        return False
    if not isinstance(condition, dict):
        return value in (condition if isinstance(condition, list) else [condition])
    low, high = condition.get("gte", value), condition.get("lte", value)
    return low <= value <= high and str(value).startswith(condition.get("prefix", ""))


def start_of(unit, day):
    if not day or unit == "year":
        return day and day.year
    if unit in ("day", "week"):
        return (day - timedelta(days=day.weekday() * (unit == "week"))).isoformat()
    return date(day.year, day.month - (day.month - 1) % 3 * (unit == "quarter"), 1).isoformat()


def later(day, unit):
    if unit in ("day", "week", "52 weeks"):
        return day + timedelta(days={"day": 1, "week": 7, "52 weeks": 364}[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + {"month": 1, "quarter": 3, "year": 12}[unit], 12)
    return next(date(year, month + 1, n) for n in range(day.day, 0, -1) if is_day(year, month + 1, n))


def is_day(year, month, day):
    return (date(year, month, 1) + timedelta(days=day - 1)).month == month


def always(world, row):
    return True


def line_value(world, row):
    price = world.parent("lines", row, "goods").get("price")
    return None if None in (price, row["units"]) else price * row["units"]


def has_big_toy(world, row):
    lines = world.children("orders", row, "lines")
    return any((one["units"] or 0) > 1 and world.parent("lines", one, "goods").get("kind") == "toy" for one in lines)


def is_open_or_big(world, row):
    return row["status"] == "open" or any(one["units"] == 7 for one in world.children("orders", row, "lines"))


def take(column):
    return lambda world, row: row[column]


def or_none(function):
    return lambda values: function(values) if values else None


# The table, the SQL and its condition; then, in Python, the condition, each row's value and the aggregate.
METRICS = {
    "gross": ("lines", "sum(<<units>> * <<price>>)", None, always, line_value, sum),
    "line_count": ("lines", "count(*)", None, always, always, len),
    "open_units": (
        *("lines", "sum(<<units>>)", "<<orders>>.<<status>> = 'open'"),
        *(lambda world, row: world.parent("lines", row, "orders").get("status") == "open", take("units"), sum),
    ),
    "order_count": ("orders", "count(*)", None, always, always, len),
    "fees": ("orders", "sum(<<fee>>)", None, always, take("fee"), sum),
    "mean_fee": ("orders", "avg(<<fee>>)", None, always, take("fee"), or_none(statistics.mean)),
    "median_fee": ("orders", "quantile_cont(<<fee>>, 0.5)", None, always, take("fee"), or_none(statistics.median)),
    "top_fee": ("orders", "max(<<fee>>)", None, always, take("fee"), or_none(max)),
    "active": ("orders", "count(DISTINCT buyer_id)", None, always, take("buyer_id"), lambda values: len(set(values))),
    "toy_orders": (
        "orders",
        "count(*)",
        "<<lines>>.<<units>> > 1 AND <<goods>>.<<kind>> = 'toy'",
        has_big_toy,
        always,
        len,
    ),
    "urgent": (
        "orders",
        "sum(<<fee>>)",
        "<<status>> = 'open' OR <<lines>>.<<units>> = 7",
        is_open_or_big,
        take("fee"),
        sum,
    ),
    "visit_count": ("visits", "count(*)", None, always, always, len),
    "stay": ("visits", "sum(<<minutes>>)", None, always, take("minutes"), sum),
    "buyer_count": ("buyers", "count(*)", None, always, always, len),
    "list_price": ("goods", "sum(<<price>>)", None, always, take("price"), sum),
}
TIMELESS = {"buyer_count", "list_price"}
FORMULAS = {
    "per_order": ("<<gross>> / order_count", ["gross", "order_count"], lambda a, b: a / b if b else None),
    "net": ("<<gross>> - <<fees>> - stay", ["gross", "fees", "stay"], lambda a, b, c: a - b - c),
    "calm": ("2 * (<<fees>> - urgent)", ["fees", "urgent"], lambda a, b: 2 * (a - b)),
    "twice_net": ("1 - net * 2", ["gross", "fees", "stay"], lambda a, b, c: 1 - (a - b - c) * 2),
    "padded": ("<<fees>> + order_count", ["fees", "order_count"], lambda a, b: a + b),
}
SEGMENTS = {
    "unmarked": ("orders", "<<status>> IS NULL", lambda world, row: row["status"] is None),
    "toyful": ("orders", "<<lines>>.<<units>> > 1 AND <<goods>>.<<kind>> = 'toy'", has_big_toy),
    "pressing": ("orders", "<<status>> = 'open' OR <<lines>>.<<units>> = 7", is_open_or_big),
    "stateless": ("buyers", "<<regions>>.id IS NULL", lambda world, row: not world.parent("buyers", row, "regions")),
    "by_ann": (
        *("orders", "<<buyers>>.<<name>> = 'Ann' OR <<fee>> > 5"),
        lambda world, row: world.parent("orders", row, "buyers").get("name") == "Ann" or (row["fee"] or 0) > 5,
    ),
}


def operands_of(metric):
    return FORMULAS[metric][1:] if metric in FORMULAS else ([metric], lambda value: value)


def figure(metric, values_of):
    names, formula = operands_of(metric)
    return formula(*(METRICS[name][5]([one for one in values_of(name) if one is not None]) for name in names))


def expected_row(world, request, unit):
    """Returns the groups that must be there, and a function that gives the figures of any group."""
    compare, by = request["compare"], request["by"]
    names = {name for metric in request["metrics"] for name in operands_of(metric)[0]}

    def a_year_on(day):
        is_lost = "day" in by and (day.month, day.day) == (2, 29)
        return None if is_lost else later(day, "52 weeks" if "week" in by else "year")

    now = {name: world.groups(name, request) for name in names}
    move = {"previous": lambda day: later(day, unit), "year_ago": a_year_on}.get(compare)
    other = {name: world.groups(name, request | {"by": []} if compare == "share" else request, move) for name in names}

    def so_far(name, key):
        earlier = [
            one for one in now[name] if one[:-1] == key[:-1] and (key[-1] is None or (one[-1] and one[-1] <= key[-1]))
        ]
        return [value for one in earlier for value in now[name][one]]

    def figures(key):
        for metric in request["metrics"]:
            yield (value := figure(metric, lambda name: now[name].get(key, []))), is_empty(metric, now, key)
            if compare == "running":
                yield figure(metric, lambda name: so_far(name, key)), metric in METRICS and not any(so_far(metric, key))
            elif compare == "share":
                total = figure(metric, lambda name: other[name].get((), []))
                yield value / total if total and value is not None else None, is_empty(metric, now, key)
            elif compare:
                before = figure(metric, lambda name: other[name].get(key, []))
                yield before, is_empty(metric, other, key)
                growth = (value - before) / abs(before) if before and value is not None else None
                yield growth, is_empty(metric, other, key) or is_empty(metric, now, key)

    return {key for groups in now.values() for key in groups}, figures


def is_empty(metric, groups, key):
    """Whether it is made of no values at all, for which SQL may give null where Python gives zero."""
    return all(one is None for name in operands_of(metric)[0] for one in groups[name].get(key, []))
