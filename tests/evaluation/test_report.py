import sys

import pytest
from lxml import html

from hf_nat.errors import InputError
from hf_nat.evaluation.comparison import System, compare
from hf_nat.evaluation.report import check_report, write_report
from hf_nat.evaluation.tables import Table, as_text, comparison_tables

MARKUP = '<script>document.title = "x"</script> &amp; {{ 1 + 1 }} 我的狗'
NAME = '_<b title="x">$\\a$ 中文'


def test_the_page_stands_alone_and_text_stays_text(tmp_path):
    systems = [System(NAME, [MARKUP]), System("bell\a\udcff", ["a cat runs"])]
    comparison = compare(systems, ["a dog runs </td>"], sources=["<img src=x>"])
    write_report(tmp_path / "r.html", comparison_tables(comparison), comparison)
    page = html.parse(tmp_path / "r.html")
    assert not page.xpath("//script | //b | //link | //*[@href]")
    assert [source[:18] for source in page.xpath("//@src")] == ["data:image/svg+xml"] * 2
    cells = {cell.text_content() for cell in page.xpath("//td | //th")}
    assert {
        MARKUP,
        NAME,
        "a dog runs </td>",
        "<img src=x>",
        r"bell\x07\udcff",
        f"{comparison.systems[1].chrf:.2f}",
    } <= cells
    assert page.xpath("//tr[last()]//mark/text()") == ["cat"]
    check_report(tmp_path / "r.html")  # an earlier report may be replaced, unless it is also an input
    with pytest.raises(InputError, match="overwrite the input"):
        check_report(tmp_path / "r.html", [tmp_path / "r.html"])


def test_without_matplotlib_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match=r"hf-nat\[report\]"):
        check_report(tmp_path / "r.html")


def test_columns_line_up_after_wide_characters():
    assert (
        as_text(Table("T", ["BLEU"], [["中文", "1.0"], ["abc", "22.0"]])) == "T       BLEU\n  中文   1.0\n  abc   22.0"
    )
