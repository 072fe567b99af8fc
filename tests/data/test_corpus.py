import pytest

from hf_nat.data.corpus import read_corpus
from hf_nat.errors import InputError


def write(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_bytes(text.encode())


@pytest.mark.parametrize("name", ["val", "valid", "validation", "dev"])
def test_a_messy_folder_stays_aligned(tmp_path, name):
    write(tmp_path, train_en="\ufeffone \r\n\r\nt\rwo\r\nthree", train_de="eins\nleer\nzw\tei\ndrei\n\n\n")
    write(tmp_path, **{f"{name}_en": "four\n", f"{name}_de": "vier\n"})
    corpus = read_corpus(tmp_path, "en", "de")
    assert corpus.train == [("one", "eins"), ("t\rwo", "zw\tei"), ("three", "drei")]
    assert corpus.validation == [("four", "vier")]


def test_held_out_sentences_are_on_neither_side_of_the_training_pairs(tmp_path):
    write(tmp_path, c_en="\n".join(f"s{i // 2}" for i in range(400)), c_de="\n".join(f"t{i % 300}" for i in range(400)))
    corpus = read_corpus(tmp_path / "c", "en", "de")
    assert len(corpus.validation) == 20 and len(corpus.train) > 340
    assert not {text for pair in corpus.train for text in pair} & {text for pair in corpus.validation for text in pair}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train_en": "a\nb\nc\n", "train_de": "a\nb\n"}, r"train.en has 3 lines but .*train.de has 2, so line 3"),
        ({"train_en": "a\n"}, "train.de does not exist"),
        ({"train_en": "a\n", "train_de": "b\n", "val_en": "c\n"}, "val.de does not exist"),
        ({"train_en": "", "train_de": ""}, "no pair"),
        ({"train_en": "a\n", "train_de": "b\n"}, "too few"),
    ],
)
def test_unusable_data_is_refused_by_name(tmp_path, files, message):
    write(tmp_path, **files)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path, "en", "de")
