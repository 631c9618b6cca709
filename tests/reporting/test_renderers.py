import csv
import io
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mcm.reporting.csv_text import csv_table
from mcm.reporting.latex import LINES_PER_PAGE, latex_document, latex_table
from mcm.reporting.markdown import markdown_table
from mcm.reporting.mosaic import evenly_spaced
from mcm.reporting.table import NOT_MEASURED, Block, Column, Table, interval, p_value, quoted, score
from mcm.spreadsheet import from_cell

COLUMNS = [
    Column("Name"),
    score("mean", "Dice", mark_highest=True),
    interval("Dice", "+.2f"),
    p_value("p"),
    quoted("Dice"),
]
MARKUP = st.text("\\`*_[]()<>|&~$#!=+-@'\", \na1é", min_size=1).filter(str.strip)


def table_of(*names):
    rows = [[name, 0.5, (-0.1, 0.25), 5.32e-8, None] for name in names]
    return Table("t", "Table 1. T", COLUMNS, [Block(rows, "Data", "n = 1")], ["A note."])


def test_values_are_shown_by_their_column():
    rows = [["a", 0.5, (-0.1, 0.25), 5.32e-8, None], ["b", 0.7, NOT_MEASURED, NOT_MEASURED, 0.483]]
    first, second = table_of().shown(Block(rows))
    assert [entry.text for entry in first] == ["a", "0.500", "[-0.10, +0.25]", "5.32e-08", "–"]
    assert [(entry.text, entry.span) for entry in second[2:]] == [(NOT_MEASURED, 2), ("0.4830", 1)]
    assert (first[1].highest, second[1].highest) == (False, True)


def test_an_empty_quoted_column_goes_but_an_empty_one_of_ours_stays():
    table = Table("t", "T", COLUMNS, [Block([["a", None, None, None, None]])])
    assert table.without_empty_columns().columns == COLUMNS[:-1]


@given(MARKUP)
def test_any_name_stays_one_cell_of_plain_text_in_markdown(name):
    tokens = MarkdownIt("gfm-like", {"linkify": False}).parse(markdown_table(table_of(name)))
    cells = [tokens[at + 1].children for at, token in enumerate(tokens) if token.type == "td_open"]
    assert [(part.type, part.content) for part in cells[0]] == [("text", " ".join(name.split()))]
    assert cells[3][0].content == "5.32e-08"


@given(MARKUP | st.text("a\r\t=", min_size=1))
def test_any_name_comes_back_from_csv(name):
    (row,) = csv.DictReader(io.StringIO(csv_table(table_of(name)), newline=""))
    assert from_cell(row["Name"]) == name
    assert row["Name"][0] not in "=+-@\t\r"
    assert (row["Dice 95% interval low"], row["Notes"]) == ("-0.1", "A note.")


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs both"
)
def test_every_character_compiles_and_a_long_table_loses_no_row(tmp_path):
    names = [f"{chr(code)}row{code}" for code in [*range(0x180), 0x65E5, 0x1F600]]
    table = table_of(*names, r"\end{table} <U+1> --")
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/t.tex").write_text(latex_table(table), "utf-8")
    (tmp_path / "all.tex").write_text(latex_document([table]), "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, input=b"", check=True)
    text = subprocess.check_output(["pdftotext", "all.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    assert len(set(re.findall(r"row(\d+)", text))) == len(names) > LINES_PER_PAGE
    assert "<U+65E5>row" in text
    assert r"\end{table} <U+1> --" in text


@given(st.integers(1, 500), st.integers(1, 10))
def test_shown_frames_are_distinct_and_one_from_each_equal_part(count, wanted):
    places, parts = evenly_spaced(count, wanted), min(count, wanted)
    assert len(set(places)) == parts
    assert all(
        part * count / parts - 1 < at < (part + 1) * count / parts for part, at in enumerate(places)
    )
