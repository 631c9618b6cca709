"""Text in a CSV file that a spreadsheet shows as text, and never runs as a formula."""

# The quote itself is among them, so that `from_cell` undoes `to_cell` for every text.
_RISKY_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def to_cell(text: str) -> str:
    return f"'{text}" if text.startswith(_RISKY_STARTS) else text


def from_cell(cell: str) -> str:
    return cell.removeprefix("'")
