"""Tables for Markdown, as GitHub reads it."""

import re

from mcm.reporting.table import Shown, Table


def escape(text: str) -> str:
    # An underscore within a word is no markup, and names are full of them.
    return re.sub(r"([\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))


def markdown_table(table: Table) -> str:
    """A table for each block, since Markdown has no rows that span columns."""
    head = [
        _line([escape(column.full_title) for column in table.columns]),
        _line(["---:" if column.format else ":---" for column in table.columns]),
    ]
    parts = [f"### {escape(table.title)}"]
    for block in table.blocks:
        if block.heading:
            parts.append(f"**{escape(block.heading)}** {escape(block.facts)}".strip())
        rows = [[cell for entry in line for cell in _cells(entry)] for line in table.shown(block)]
        parts.append("\n".join([*head, *map(_line, rows)]))
    return "\n\n".join([*parts, *map(escape, table.notes)]) + "\n"


def _cells(entry: Shown) -> list[str]:
    text = entry.text if entry.column.kind == "interval" else escape(entry.text)
    return [f"**{text}**" if entry.highest else text, *[""] * (entry.span - 1)]


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
