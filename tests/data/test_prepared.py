import json
import pickle
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from hf_nat.data import prepared as prepared_module
from hf_nat.data.corpus import read_corpus, read_pairs
from hf_nat.data.prepared import PreparedCorpus, is_prepared, prepare
from hf_nat.errors import InputError


@pytest.fixture(scope="module")
def corpus(corpus_folder):
    return read_corpus(corpus_folder, "src", "tgt", test_size=5)


@pytest.fixture
def prepared(corpus, tokenizer, tmp_path):
    return prepare(corpus, tmp_path / "out", tokenizer)


def test_a_moved_folder_has_the_text_and_its_plain_encoding(corpus, tokenizer, tmp_path):
    prepare(corpus, tmp_path / "out", tokenizer, max_length=12)
    opened = PreparedCorpus.open(shutil.move(tmp_path / "out", tmp_path / "moved"))
    plain = [
        dict(tokenizer(row["source"], text_target=row["target"], return_attention_mask=False)) for row in corpus.train
    ]
    short = [example for example in plain if max(map(len, example.values())) <= 12]
    assert list(opened.examples) == short and opened.too_long == len(plain) - len(short) > 0
    assert opened.examples.lengths.tolist() == [list(map(len, example.values())) for example in short]
    assert opened.corpus.train.to_list() == corpus.train.to_list()
    for name in ("validation", "test", "dropped", "fingerprint"):
        assert getattr(opened.corpus, name) == getattr(corpus, name)
    assert (opened.folder / "test.tgt").read_text().splitlines() == [target for _, target in corpus.test]
    assert is_prepared(opened.folder) and [path.name for path in tmp_path.iterdir()] == ["moved"]


def test_examples_are_pickled_without_their_ids(prepared):
    data = pickle.dumps(prepared.examples)
    assert len(data) < 1000 and list(pickle.loads(data)) == list(prepared.examples)


def test_weights_repeat_and_sample_rows_and_survive_reading_the_folder_again(tokenizer, tmp_path):
    for name in "abv":
        (tmp_path / f"{name}.csv").write_text("en,de\n" + "".join(f"{name}{n},{n}{name}\n" for n in range(20)))
    specs = [f"{tmp_path}/a.csv,weight=2.5", f"{tmp_path}/b.csv,weight=0.3"]
    corpus = read_corpus(specs, "en", "de", validation=tmp_path / "v.csv")
    examples, again = (list(prepare(corpus, tmp_path / name, tokenizer).examples) for name in ("one", "two"))
    copies = Counter(tokenizer.decode(example["input_ids"][:-1]) for example in examples)
    assert Counter((text[0], count) for text, count in copies.items()) == {("a", 2): 10, ("a", 3): 10, ("b", 1): 6}
    assert examples == again
    assert read_corpus(tmp_path / "one", "en", "de").fingerprint == corpus.fingerprint
    assert read_corpus(f"{tmp_path}/one,weight=2", "de", "en").weights[0] == 5


def test_a_prepared_folder_reads_as_a_corpus_in_the_other_direction(prepared, corpus):
    assert read_pairs(prepared.folder, "tgt", "src")["source"] == list(corpus.train["target"])
    assert read_pairs(prepared.folder, "src", "tgt", split="test")["target"] == [target for _, target in corpus.test]


def test_the_same_folder_is_kept_and_another_is_replaced_unless_it_holds_other_files(prepared, corpus, tokenizer):
    notes = prepared.folder / "notes.txt"
    notes.write_text("mine")
    assert prepare(corpus, prepared.folder, prepared.tokenizer).fingerprint == prepared.fingerprint
    with pytest.raises(InputError, match="other files, such as notes.txt"):
        prepare(corpus, prepared.folder, tokenizer, max_length=12)
    notes.unlink()
    assert prepare(corpus, prepared.folder, tokenizer, max_length=12).max_length == 12


def test_a_failure_leaves_the_earlier_folder_and_nothing_else(prepared, corpus, tokenizer, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with pytest.raises(InputError, match="Every pair has a side of over 3 tokens"):
        prepare(corpus, prepared.folder, tokenizer, max_length=3)
    monkeypatch.setattr(prepared_module, "write_manifest", interrupt)
    with pytest.raises(KeyboardInterrupt):
        prepare(corpus, prepared.folder, tokenizer, max_length=12)
    assert list(PreparedCorpus.open(prepared.folder).examples) == list(prepared.examples)
    assert list(prepared.folder.parent.iterdir()) == [prepared.folder]


def test_callers_at_once_get_one_folder_and_clear_what_a_killed_one_left(corpus, tokenizer, tmp_path):
    (tmp_path / ".out.partial" / "new").mkdir(parents=True)
    with ThreadPoolExecutor(3) as pool:
        sizes = list(pool.map(lambda _: len(prepare(corpus, tmp_path / "out", tokenizer).examples), range(3)))
    assert sizes == [len(corpus.train)] * 3 and list(tmp_path.iterdir()) == [tmp_path / "out"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("source_ids.npy", "cut", "source_ids.npy is missing or has changed"),
        ("prepared.json", "{", "prepared.json is damaged"),
        ("prepared.json", json.dumps({"format_version": 2}), "format 2.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(prepared, name, content, message):
    (prepared.folder / name).unlink()
    (prepared.folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        PreparedCorpus.open(prepared.folder)
