import runpy
import sys
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from hf_nat.data.corpus import read_corpus, read_pairs, read_sources
from hf_nat.data.prepared import PreparedCorpus
from hf_nat.errors import InputError

SPLITS = ("train", "validation", "test")


def write_wmt(folder, mark=""):
    """The layout of wmt/wmt14, with two of its configs."""
    configs = []
    for language in ("de", "fr"):
        name = f"{language}-en"
        (folder / name).mkdir(parents=True, exist_ok=True)
        for split in SPLITS:
            rows = [{language: f"{language} {split} {n}{mark}", "en": f"en {split} {n}"} for n in range(2)]
            pq.write_table(pa.table({"translation": rows}), folder / name / f"{split}-00000-of-00001.parquet")
        configs.append({"config_name": name, "data_files": [{"split": s, "path": f"{name}/{s}-*"} for s in SPLITS]})
    (folder / "README.md").write_text(f"---\n{yaml.safe_dump({'configs': configs})}---\n")
    return folder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


@pytest.fixture(params=["online", "offline"])
def hub(request, tmp_path, monkeypatch):
    """Serves wmt/wmt14 from a local copy."""
    folders = {"wmt/wmt14": str(write_wmt(tmp_path / "copy"))}
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", request.param == "offline")
    for name in ("load_dataset_builder", "get_dataset_config_names"):
        real = getattr(datasets, name)
        monkeypatch.setattr(datasets, name, lambda path, *rest, real=real: real(folders[path], *rest))


def test_wmt_by_name_has_its_three_splits_in_both_directions(hub):
    corpus = read_corpus("wmt14", "en", "de")
    assert corpus.train[1] == {"source": "en train 1", "target": "de train 1"}
    assert (corpus.validation[0], corpus.test[0]) == (
        ("en validation 0", "de validation 0"),
        ("en test 0", "de test 0"),
    )
    assert read_pairs("wmt/wmt14", "fr", "en", split="test")[0] == {"source": "fr test 0", "target": "en test 0"}
    assert read_sources("wmt14", "en")["source"] == ["en train 0", "en train 1"]


def test_a_local_copy_is_read_afresh_and_its_config_must_be_clear(tmp_path):
    folder = write_wmt(tmp_path / "copy")
    assert read_pairs(folder, "de", "en")[0]["source"] == "de train 0"
    write_wmt(folder, mark="!")
    assert read_pairs(folder, "de", "en")[0]["source"] == "de train 0!"
    with pytest.raises(InputError, match="no single config for en-ro among de-en, fr-en"):
        read_pairs(folder, "en", "ro")
    with pytest.raises(InputError, match="no column de"):
        read_pairs(f"{folder},config=fr-en", "en", "de")


def test_flat_columns_keep_the_text_na(tmp_path):
    (tmp_path / "copy" / "data").mkdir(parents=True)
    (tmp_path / "copy" / "data" / "train.csv").write_text("en,de\nNA,null\na,b\n")
    assert read_pairs(tmp_path / "copy", "de", "en")[0] == {"source": "null", "target": "NA"}


def test_a_name_that_is_nowhere_is_refused():
    with pytest.raises(InputError, match="nobody/nothing is no file or folder, and cannot be read from the Hub"):
        read_corpus("nobody/nothing", "en", "de")


def test_the_wmt_script_writes_a_prepared_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["wmt.py", str(write_wmt(tmp_path / "copy")), "de", "en", str(tmp_path / "out")])
    runpy.run_path(str(Path(__file__).parents[2] / "data_scripts" / "wmt.py"), run_name="__main__")
    assert len(PreparedCorpus.open(tmp_path / "out").examples) == 2
    assert (tmp_path / "out" / "test.en").read_text() == "en test 0\nen test 1\n"
