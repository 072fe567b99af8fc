"""Results as tables, which the terminal and the report both show."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .comparison import Comparison, SystemScores
from .corrections import EditScores

_SCORE_COLUMNS = (
    ("bleu", "BLEU", ".2f"),
    ("p_value", "p-value", ".3f"),
    ("chrf", "chrF", ".2f"),
    ("compound_bleu", "compound BLEU", ".2f"),
    ("length_ratio", "length ratio", ".3f"),
    ("repetition_rate", "repeated %", ".2f"),
    ("perplexity", "perplexity", ".1f"),
)
_EDIT_COLUMNS = (
    ("precision", "precision", ".2f"),
    ("recall", "recall", ".2f"),
    ("f1", "F1", ".2f"),
    ("errors_removed", "errors removed %", ".2f"),
    ("clean_changed", "clean lines changed %", ".2f"),
    ("mean_rounds", "rounds", ".2f"),
)
# Controls, line separators, and the halves of characters that undecodable file names hold.
_HIDDEN_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]  # each starts with its name
    series: Sequence[Sequence[float]] = ()  # for each system, the numbers to plot


def comparison_tables(comparison: Comparison) -> list[Table]:
    systems = comparison.systems

    def breakdown(title: str, label: str, part: Callable[[SystemScores], Any]) -> Table:
        series = [list(part(system).values()) for system in systems]
        rows = [[visible(s.name), *(f"{v:.2f}" for v in values)] for s, values in zip(systems, series, strict=True)]
        return Table(title, [label.format(key) for key in part(systems[0])], rows, series)

    own = {"repetition_rate": comparison.reference_repetition_rate, "perplexity": comparison.reference_perplexity}
    named = [*((system.name, vars(system)) for system in systems), ("(reference)", own)]
    by_length = breakdown("BLEU by reference length", "{}", lambda system: system.bleu_by_length)
    by_length.rows.append(["(sentences)", *(f"{count:,}" for count in comparison.sentences_by_length.values())])
    tables = [
        _summary(
            f"Scores on {comparison.sentences:,} sentence{'s' * (comparison.sentences > 1)}", _SCORE_COLUMNS, named
        ),
        breakdown("N-gram accuracy", "{}-gram", lambda system: system.ngram_accuracy),
        by_length,
    ]
    if all(system.syntax_bleu for system in systems):
        tables.append(breakdown("BLEU of syntactic levels", "level {}", lambda system: system.syntax_bleu))
    return tables


def correction_table(name: str, scores: EditScores) -> Table:
    return _summary("Corrections", _EDIT_COLUMNS, [(name, vars(scores))])


def as_text(table: Table) -> str:
    """The table in aligned columns, for a terminal."""
    rows = [[table.title, *table.columns], *([f"  {name}", *cells] for name, *cells in table.rows)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for name, *cells in rows:
        numbers = (cell.rjust(width + 2) for cell, width in zip(cells, widths[1:], strict=True))
        lines.append((name + " " * (widths[0] - _width(name)) + "".join(numbers)).rstrip())
    return "\n".join(lines)


def visible(text: str) -> str:
    """The text, with whatever would steer a terminal or reorder a line spelt out as an escape."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _HIDDEN_CATEGORIES or character in _DIRECTION_OVERRIDES
        else character
        for character in text
    )


def _summary(
    title: str, columns: Sequence[tuple[str, str, str]], named: Sequence[tuple[str, Mapping[str, Any]]]
) -> Table:
    """A row for each named set of values, without the columns that would be empty."""
    used = [column for column in columns if any(values.get(column[0]) is not None for _, values in named)]
    rows = [
        [visible(name), *("" if values.get(key) is None else format(values[key], spec) for key, _, spec in used)]
        for name, values in named
    ]
    return Table(title, [label for _, label, _ in used], rows)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
