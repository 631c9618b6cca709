"""Tables for LaTeX. They need only booktabs and graphicx, and compile under plain pdflatex."""

import re
from collections.abc import Iterator

from mcm.reporting.table import Shown, Table

LINES_PER_PAGE = 36  # a float cannot break, so a longer table goes on in another

_NUMBER = re.compile(r"^Table (\w+)\. ")
_REPLACEMENTS = {
    **{char: "\\" + char for char in "&%#_{}"},
    # Braces keep TeX from reading an option, a starred form or a ligature.
    **{char: "{" + char + "}" for char in "[]*-`'"},
    **{char: rf"\texttt{{\char{ord(char)}}}" for char in '\\~^"'},
    **{char: f"${char}$" for char in "<>|"},
    "$": r"{\char36}",
    "–": "--",
    "—": "---",
    "×": r"$\times$",
    "±": r"$\pm$",
    "²": "$^2$",
    "·": r"$\cdot$",
    "γ": r"$\gamma$",
    "✓": r"$\surd$",
}
_LATIN_LETTERS = set(map(chr, range(0xC0, 0x100))) - set("ÐÞðþ×÷")  # those in TeX's default fonts

_DOCUMENT = r"""\documentclass{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{booktabs,graphicx}
\begin{document}
%s
\end{document}
"""


def escape(text: str) -> str:
    """A character that the default fonts lack is shown by its code point."""

    def one(char: str) -> str:
        if char in _REPLACEMENTS:
            return _REPLACEMENTS[char]
        return char if " " <= char <= "~" or char in _LATIN_LETTERS else f"<U+{ord(char):04X}>"

    escaped = "".join(map(one, " ".join(text.split())))
    escaped = re.sub(r"<(U\+\w+)>", r"\\texttt{<\1>}", escaped)
    return re.sub(r"(?<=\w)\{([-'])\}(?=\w)", r"\1", escaped)  # harmless within a word


def latex_document(tables: list[Table]) -> str:
    """The paper's tables in its order, then the others from 9 on."""
    numbered = sorted(filter(_papers_number, tables), key=_papers_number)
    others = [table for table in tables if not _papers_number(table)]
    inputs = [
        [rf"\input{{tables/{t.name}}}\clearpage" for t in part] for part in (numbered, others)
    ]
    return _DOCUMENT % "\n".join([*inputs[0], r"\setcounter{table}{8}", *inputs[1]])


def latex_table(table: Table) -> str:
    body = list(_body(table))
    floats = [
        _float(table, body[start : start + LINES_PER_PAGE], continued=start > 0)
        for start in range(0, len(body), LINES_PER_PAGE)
    ]
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\\clearpage\n".join(floats)


def _papers_number(table: Table) -> str:
    found = _NUMBER.match(table.title)
    return found[1] if found else ""


def _caption(table: Table, continued: bool) -> Iterator[str]:
    title = escape(_NUMBER.sub("", table.title))
    if number := _papers_number(table):
        yield rf"\renewcommand{{\thetable}}{{{number}}} % drop this line to number it yourself"
    if continued:
        yield rf"\addtocounter{{table}}{{-1}}\caption{{{title} (continued)}}"
    else:
        yield rf"\caption{{{title}}}\label{{tab:{table.name}}}"


def _float(table: Table, body: list[str], *, continued: bool) -> str:
    alignment = "".join("r" if column.format else "l" for column in table.columns)
    lines = [
        r"\begin{table}[htbp]\centering\small",
        *_caption(table, continued),
        r"\smallskip\def\rows{\begin{tabular}{" + alignment + r"}\toprule",
        *_head(table),
        *([] if body[0].startswith(r"\midrule") else [r"\midrule"]),
        *body,
        r"\bottomrule\end{tabular}}",
        "% Wrap each block's facts to the columns' width, and shrink a table that is too wide.",
        r"\def\facts#1{}\sbox0{\rows}\edef\room{\the\dimexpr\wd0-2\tabcolsep}",
        r"\def\facts#1{\parbox[t]{\room}{\raggedright#1\strut}}\sbox0{\rows}",
        r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
        r"\par\smallskip\footnotesize\raggedright",
        *(escape(note) + r"\par" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _head(table: Table) -> Iterator[str]:
    spans, rules, first = [], [], 1
    for name, width in table.groups:
        spans.append(rf"\multicolumn{{{width}}}{{c}}{{{escape(name)}}}")
        rules += [rf"\cmidrule(lr){{{first}-{first + width - 1}}}"] if name else []
        first += width
    if spans:
        yield " & ".join(spans) + r" \\ " + "".join(rules)
    yield " & ".join(escape(column.title) for column in table.columns) + r" \\"


def _body(table: Table) -> Iterator[str]:
    for block in table.blocks:
        if block.heading:
            text = rf"\textbf{{{escape(block.heading)}}}\quad\footnotesize {escape(block.facts)}"
            yield rf"\midrule\multicolumn{{{len(table.columns)}}}{{l}}{{\facts{{{text}}}}} \\"
        for line in table.shown(block):
            yield " & ".join(map(_entry, line)) + r" \\"


def _entry(entry: Shown) -> str:
    text = escape(entry.text)
    if entry.column.format:
        text = re.sub(r"([\d.]+)e-0*(\d+)", r"$\1\\times10^{-\2}$", text).replace("{-}", "$-$")
    if entry.highest:
        text = rf"\textbf{{{text}}}"
    if entry.column.quoted:
        text = rf"\textit{{{text}}}"
    return rf"\multicolumn{{{entry.span}}}{{c}}{{{text}}}" if entry.span > 1 else text
