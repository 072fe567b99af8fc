import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("model_cards/*/README.md"))]
EXAMPLES = {
    f"{page.relative_to(ROOT)}:{index}": code
    for page in PAGES
    for index, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch, capsys):
    (tmp_path / "model_cards").symlink_to(ROOT / "model_cards")
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[name], {})
    if "A dog runs" in EXAMPLES[name]:
        assert "Ein Hund" in capsys.readouterr().out


@pytest.mark.parametrize("folder", sorted(ROOT.glob("model_cards/*")), ids=lambda folder: folder.name)
def test_a_shipped_model_is_under_15_megabytes(folder):
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 15e6
