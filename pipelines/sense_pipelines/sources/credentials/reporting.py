"""What the load report says of the credentials that stay out. It never quotes one."""

from collections.abc import Sequence

from sense_runtime.artifacts.report import LoadReport

ADVICE = "If that is wrong, name it under the source's 'keep'."


def report_columns(report: LoadReport, table_id: str, columns: Sequence[str], is_whole_table: bool) -> None:
    for column in columns:
        parts = [f"{table_id}.{column}", *[table_id] * is_whole_table]
        report.withhold(f"{table_id}.{column} is left out: it looks like a credential. {ADVICE}", parts)


def report_view(report: LoadReport, table_id: str, read: str) -> None:
    report.withhold(f"{table_id} is left out: it reads {read}, which looks like a credential. {ADVICE}", [table_id])
