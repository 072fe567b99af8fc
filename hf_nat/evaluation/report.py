"""One self-contained HTML page of results."""

from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from ..errors import InputError
from .comparison import Comparison
from .tables import Table, visible
from .words import WORD

_OPENING = '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="hf-nat">'
_PAGE = """
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>hf-nat evaluation</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
section { overflow-x: auto }
table { border-collapse: collapse }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #e4e4e4; text-align: right; vertical-align: top }
td { font-variant-numeric: tabular-nums }
th[scope=row], td.text { text-align: left; font-weight: normal; overflow-wrap: anywhere; unicode-bidi: plaintext }
th[scope=row] { min-width: 8rem }
img { display: block; max-width: 100%; margin-top: .7rem }
mark { background: #ffe2b8 }
.key { display: inline-block; width: .75em; height: .75em; margin-right: .45em }
.note { color: #595959 }
.example { width: 100%; table-layout: fixed; margin-bottom: 1.2rem }
.example th:first-child { width: 22%; text-align: left }
.example th:last-child { width: 3rem }
</style></head><body>
{% macro key(index) %}
{% if index < colours|length %}<span class="key" style="background: {{ colours[index] }}"></span>{% endif %}
{%- endmacro %}
<h1>Evaluation</h1>
{% for table, plot in sections %}
<h2>{{ table.title }}</h2>
<section><table>
<tr><td></td>{% for column in table.columns %}<th scope="col">{{ column }}</th>{% endfor %}</tr>
{% set keyed = plot or loop.first %}
{% for row in table.rows %}
<tr><th scope="row">{% if keyed %}{{ key(loop.index0) }}{% endif %}{{ row[0] }}</th>
{% for cell in row[1:] %}<td>{{ cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></section>
{% if plot %}<img src="{{ plot }}" alt="{{ table.title }}: the table above as bars">{% endif %}
{% endfor %}
{% if comparison %}
<h2>{{ "Where the systems differ most" if colours|length > 1 else "The worst translations" }}</h2>
<p class="note">By the chrF of each sentence. <mark>Marked</mark> words are in no reference.</p>
{% for example in comparison.examples %}
<table class="example">
<tr><th>Line {{ example.line }}</th><td></td><th scope="col">chrF</th></tr>
{% if example.source is not none %}
<tr><th scope="row">(source)</th><td class="text">{{ visible(example.source) }}</td><td></td></tr>
{% endif %}
{% for reference in example.references %}
<tr><th scope="row">(reference)</th><td class="text">{{ visible(reference) }}</td><td></td></tr>
{% endfor %}
{% for translation in example.translations %}
<tr><th scope="row">{{ key(loop.index0) }}{{ visible(comparison.systems[loop.index0].name) }}</th><td class="text">
{%- for text, unknown in marked(translation, example.references) %}
{% if unknown %}<mark>{{ text }}</mark>{% else %}{{ text }}{% endif %}
{% endfor -%}
</td><td>{{ "%.1f"|format(example.chrf[loop.index0]) }}</td></tr>
{% endfor %}
</table>
{% else %}
<p>There are none.</p>
{% endfor %}
<h2>Signatures</h2>
{% for name, signature in comparison.signatures.items() %}
<div class="note">{{ name }}: <code>{{ signature }}</code></div>
{% endfor %}
{% endif %}
</body></html>
"""


def check_report(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Fail before the long work if the report cannot be made, or would replace anything but an earlier report."""
    if not (find_spec("matplotlib") and find_spec("jinja2")):
        raise InputError("A report needs matplotlib and jinja2: pip install 'hf-nat[report]'")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"The report {path} must be a file in a folder that exists")
    if not path.is_file():
        return
    if any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"The report would overwrite the input {path}. Choose another name")
    with path.open("rb") as stream:
        if stream.read(len(_OPENING)) not in (b"", _OPENING.encode()):
            raise InputError(f"{path} exists and is not an earlier report. Choose another name, or delete it")


def write_report(path: Path, tables: Sequence[Table], comparison: Comparison | None = None) -> None:
    """Write the tables with their plots, and the telling sentences of the comparison."""
    check_report(path)
    from jinja2 import Environment, StrictUndefined

    from .plots import bar_chart, system_colours

    colours = system_colours(len(comparison.systems)) if comparison else []
    sections = [(table, bar_chart(table, colours) if table.series else None) for table in tables]
    template = Environment(autoescape=True, trim_blocks=True, undefined=StrictUndefined).from_string(_OPENING + _PAGE)
    page = template.render(sections=sections, comparison=comparison, colours=colours, visible=visible, marked=_marked)
    path.write_bytes(page.encode())


def _marked(translation: str, references: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """The translation in pieces, each with whether it is a word that no reference has."""
    known = {word for reference in references for word in WORD.findall(reference)}
    end = 0
    for word in WORD.finditer(translation):
        if word[0] not in known:
            yield visible(translation[end : word.start()]), False
            yield visible(word[0]), True
            end = word.end()
    yield visible(translation[end:]), False
