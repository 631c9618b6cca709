"""CSV in which text stays text, and numbers keep six significant digits."""

import csv
import io
from collections.abc import Iterable, Mapping

from mcm.reporting.table import Table, Value
from mcm.spreadsheet import to_cell

Fields = Mapping[str, str | float | None]


def csv_text(rows: Iterable[Fields], header: Iterable[str]) -> str:
    text = io.StringIO()
    columns = list(header)
    writer = csv.writer(text)
    writer.writerow(map(to_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def csv_table(table: Table) -> str:
    """Each row carries its block's facts and the notes, so that they survive a filter."""
    rows = []
    for block in table.blocks:
        for row in block.rows:
            fields: dict[str, str | float | None] = {"Data": block.heading} if block.heading else {}
            for column, value in zip(table.columns, row, strict=True):
                fields |= _fields(column.full_title, value, column.kind == "interval")
            rows.append(fields | {"Facts": block.facts, "Notes": " ".join(table.notes)})
    return csv_text(rows, rows[0])


def _fields(title: str, value: Value, is_interval: bool) -> Fields:
    low, high = value if isinstance(value, tuple) else (value, value)
    return {f"{title} low": low, f"{title} high": high} if is_interval else {title: low}


def _cell(value: str | float | None) -> str | float | None:
    if isinstance(value, str):
        return to_cell(value)
    return f"{value:.6g}" if isinstance(value, float) and not value.is_integer() else value
