import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_nat.data import corpus as corpus_module
from hf_nat.data import formats
from hf_nat.data.corpus import Cleaning, read_corpus, spread
from hf_nat.errors import InputError


def write(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_bytes(text.encode())


def tsv(path, pairs, header="en\tde"):
    path.write_text("\n".join([header, *map("\t".join, pairs)]), encoding="utf-8")
    return str(path)


def rows(corpus):
    return [(row["source"], row["target"]) for row in corpus.train.to_list()]


def sentences(pairs):
    return {text for pair in pairs for text in pair}


@pytest.mark.parametrize("name", ["val", "valid", "validation", "dev"])
def test_a_messy_folder_stays_aligned(tmp_path, name):
    write(tmp_path, train_en="\ufeffone \r\n\r\nt\rwo\r\nthree", train_de="eins\nleer\nzw\tei\ndrei\n\n\n")
    write(tmp_path, **{f"{name}_en": "four\n", f"{name}_de": "vier\n"})
    corpus = read_corpus(tmp_path, "en", "de")
    assert rows(corpus) == [("one", "eins"), ("t wo", "zw ei"), ("three", "drei")]
    assert corpus.validation == [("four", "vier")] and corpus.test == []


def test_each_rule_counts_what_it_drops(tmp_path):
    kept = [("Hi.", "Guten Morgen, mein Freund."), ("Hi.", "Hallo."), ("a" * 2000, "b" * 2000)]
    bad = [("", "leer"), ("a" * 2001, "b" * 2000), ("Yes.", "Ja " * 30), ("Hi. ", "Hallo."), ("x", "v"), ("t", "y")]
    given = {"validation": tsv(tmp_path / "v.tsv", [("v", "w")]), "test": tsv(tmp_path / "t.tsv", [("t", "u")])}
    data = tsv(tmp_path / "c.tsv", kept + bad)
    corpus = read_corpus(data, "en", "de", **given)
    assert rows(corpus) == kept and corpus.test == [("t", "u")]
    assert corpus.dropped == {"empty": 1, "length": 1, "ratio": 1, "duplicate": 1, "overlap": 2}
    lenient = read_corpus(data, "en", "de", **given, cleaning=Cleaning(math.inf, math.inf, True, True))
    assert len(lenient.train) == 8 and sum(lenient.dropped.values()) == 1


def test_chinese_is_not_too_short_for_its_english(tmp_path):
    english = "The international community should strengthen cooperation and respond jointly to climate change."
    pairs = [(english, "国际社会应加强合作，共同应对气候变化。"), (english, "好。")]
    data, validation = (tsv(tmp_path / n, p, "en\tzh") for n, p in (("c.tsv", pairs), ("v.tsv", [("a", "一")])))
    assert rows(read_corpus(data, "en", "zh", validation=validation)) == pairs[:1]


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.sampled_from(["", *"abcdefg"])] * 2), max_size=250))
def test_cleaning_agrees_with_plain_python_across_blocks(tmp_path_factory, pairs):
    folder, pairs = tmp_path_factory.mktemp("c"), [("x", "y")] * 99 + pairs
    write(folder, train_en="".join(f"{s}\n" for s, _ in pairs), train_de="".join(f"{t}\n" for _, t in pairs))
    write(folder, val_en="a", val_de="b")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "BLOCK_ROWS", 1)
        corpus = read_corpus(folder, "en", "de")
    assert rows(corpus) == [pair for pair in dict.fromkeys(pairs) if not {*pair} & {"", "a", "b"}]
    assert len(corpus.train) + sum(corpus.dropped.values()) == len(pairs)


def test_held_out_pairs_leak_nothing_and_depend_on_neither_direction_nor_order(tmp_path):
    pairs = [(f"s{i // 2}", f"t{i % 300}") for i in range(400)]
    data = tsv(tmp_path / "c.tsv", pairs)
    corpus = read_corpus(data, "en", "de", test_size=15)
    assert (len(corpus.validation), len(corpus.test)) == (20, 15) and {*corpus.validation, *corpus.test} < {*pairs}
    held = sentences(corpus.validation + corpus.test)
    assert rows(corpus) == [pair for pair in pairs if not {*pair} & held]
    assert not sentences(corpus.validation) & sentences(corpus.test)

    back = read_corpus(data, "de", "en", test_size=15)
    assert [pair[::-1] for pair in back.validation + back.test] == corpus.validation + corpus.test
    shuffled = read_corpus(tsv(tmp_path / "d.tsv", random.Random(0).sample(pairs, 400)), "en", "de")
    assert sorted(shuffled.validation) == sorted(corpus.validation)


def test_a_pair_in_two_corpora_keeps_the_higher_weight(tmp_path):
    general, special = tsv(tmp_path / "a.tsv", ["aA", "bB"]), tsv(tmp_path / "b.tsv", ["bB", "cC"])
    corpus = read_corpus([general, f"{special},weight=3"], "en", "de", validation=tsv(tmp_path / "v.tsv", ["vV"]))
    assert rows(corpus) == [("a", "A"), ("b", "B"), ("c", "C")] and corpus.weights.tolist() == [1, 3, 3]


def test_the_fingerprint_follows_text_and_weights_but_not_format(tmp_path):
    write(tmp_path, train_en="a\nb", train_de="A\nB", val_en="v", val_de="V")
    first = read_corpus(tmp_path, "en", "de")
    table = read_corpus(tsv(tmp_path / "c.tsv", ["aA", "bB"]), "en", "de", validation=tmp_path)
    weighted = read_corpus(f"{tmp_path},weight=2", "en", "de")
    write(tmp_path, train_en="a\nc")
    changed = read_corpus(tmp_path, "en", "de")
    assert rows(first) == [("a", "A"), ("b", "B")] and rows(changed) == [("a", "A"), ("c", "B")]
    assert first.fingerprint == table.fingerprint not in (weighted.fingerprint, changed.fingerprint)


def test_a_test_set_may_carry_its_year_or_lack_its_references(tmp_path):
    write(tmp_path, train_en="a", train_de="A", val_en="v", val_de="V", test2016_en="t")
    assert read_corpus(tmp_path, "en", "de").test == []
    write(tmp_path, test2016_de="T")
    assert read_corpus(tmp_path, "en", "de").test == [("t", "T")]
    with pytest.raises(InputError, match="already has a test set"):
        read_corpus(tmp_path, "en", "de", test_size=1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train_en": "a\nb\nc\n", "train_de": "a\nb\n"}, r"train.en has 3 lines but .*train.de has 2, so line 3"),
        ({"train_en": "a\n"}, "train.de does not exist"),
        ({}, "train.en does not exist"),
        ({"train_en": "a\n", "train_de": "b\n", "val_en": "c\n"}, "val.de does not exist"),
        ({"train_en": "", "train_de": ""}, "no pair"),
        ({"train_en": "a\n", "train_de": "b\n"}, "too few"),
        ({"train_en": "a", "train_de": "b", "val_en": "a", "val_de": "b"}, "dropped 1 that share a sentence"),
        ({"train_csv": "en,de\na,b", "train_tsv": "en\tde\na\tb"}, "train more than once"),
    ],
)
def test_unusable_data_is_refused_by_name(tmp_path, files, message):
    write(tmp_path, **files)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path, "en", "de")


@pytest.mark.parametrize(("count", "weight"), [(5, 1), (2, 3)])
def test_the_limit_of_size_counts_weights(tmp_path, monkeypatch, count, weight):
    monkeypatch.setattr(corpus_module, "MAX_PAIRS", 4)
    write(tmp_path, train_en="\n".join("abcde"[:count]), train_de="\n".join("ABCDE"[:count]), val_en="v", val_de="V")
    with pytest.raises(InputError, match="limit of 4 pairs"):
        read_corpus(f"{tmp_path},weight={weight}", "en", "de")


def test_spread_reaches_all_through_the_list():
    assert spread(list(range(10)), 4) == [0, 3, 6, 9] and spread([], 4) == []
