import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_nat.data.corpus import read_pairs, read_sources
from hf_nat.data.lines import read_lines
from hf_nat.errors import InputError

PAIRS = [
    ('"Look," she said.', "„Schau“, sagte sie; dann ging sie."),
    ("NA", "null"),
    ("007", "1.50"),
    ("", "leer"),
    ('a 5" nail', '"Nagel"'),
    ("one two three", "eins zwei drei"),
]


def read(spec, source="en", target="de", **options):
    return [tuple(row.values()) for row in read_pairs(spec, source, target, **options).to_list()]


def saved(folder, name, text):
    data = text if isinstance(text, bytes) else text.encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / name


def sheet(pairs, header=("en", "de"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *pairs])
    return text.getvalue()


def parquet(columns):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream)
    return stream.getvalue()


def json_lines(records):
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records)


def raw_tsv(pairs):
    return "\n".join(map("\t".join, pairs))


MESSY = [*PAIRS[:-1], ("one\ttwo\rthree ", "eins\u2028zwei \n drei")]
FILES = {
    "plain.csv": sheet(MESSY),
    "zipped.csv.gz": sheet(MESSY),
    "semicolons.csv": "\ufeffsep=;\r\n" + sheet(MESSY, (" EN", "De "), delimiter=";") + ";\r\n\r\n",
    "titled.csv": "My corpus,,\n\n" + sheet([(n, t, s) for n, (s, t) in enumerate(MESSY)], ("id", "German", "English")),
    "roles.csv": sheet(MESSY, ("Source", "Target"), quoting=csv.QUOTE_ALL),
    "worded.csv": sheet([pair[::-1] for pair in MESSY], ("German (DE)", "English sentence")),
    "quoted.tsv": sheet(MESSY, ("src_text", "tgt_text"), delimiter="\t", quoting=csv.QUOTE_ALL),
    "headerless.csv": sheet(MESSY[1:], MESSY[0], delimiter=";"),
    "joined.csv": sheet(MESSY[:2]) + sheet(MESSY[2:]),
    "spreadsheet.tsv": sheet(MESSY, delimiter="\t"),
    "raw.tsv": raw_tsv([("text_en", "de-DE"), *PAIRS]),
    "raw.txt": "\ufeff" + raw_tsv((*pair, "CC-BY 2.0") for pair in PAIRS),
    "named.de-en.tsv": raw_tsv(pair[::-1] for pair in PAIRS),
    "flat.jsonl": json_lines({"de": t, "en": s or None} for s, t in MESSY).replace('"1.50"', "1.50") + "\r\n\r\n",
    "nested.json.gz": json_lines({"id": 1, "translation": {"en": s, "de": t}} for s, t in MESSY),
    "flat.parquet": parquet({"de": [t for _, t in MESSY], "en": [s or None for s, _ in MESSY]}),
    "nested.parquet.gz": parquet({"translation": [{"de": t, "en": s} for s, t in MESSY]}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_pairs(tmp_path, name):
    path = saved(tmp_path, name, FILES[name])
    assert read(path) == PAIRS
    assert read_sources(path, "en").to_list() == [{"source": source} for source, _ in PAIRS]


TEXTS = st.text('ab ,;|"\t\r\n\u2028你', max_size=8)


@settings(max_examples=40)
@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=5), st.sampled_from(",;\t"), st.sampled_from([0, 1]))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, pairs, delimiter, quoting):
    pairs = [("a", "b"), ("c", "d"), *pairs]
    path = saved(tmp_path_factory.mktemp("c"), "c.csv", sheet(pairs, delimiter=delimiter, quoting=quoting))
    spaced = [tuple(" ".join(text.split()) for text in pair) for pair in pairs]
    assert read(path) == [pair for pair in spaced if any(pair)]


@pytest.mark.parametrize(
    "pairs", [[('"Hello.', "„Hallo."), ('Bye."', "Tschüss.“")], [('"Hi."', '"Hallo."'), ("Go.", "Geh.")]]
)
def test_quotes_in_a_plain_tsv_file_are_text(tmp_path, pairs):
    assert read(saved(tmp_path, "c.tsv", raw_tsv(pairs))) == pairs


def test_text_files_may_be_zipped_and_have_any_suffix(tmp_path):
    zipped = saved(tmp_path, "c.noisy.gz", "teh\tcat\n\ndgo")
    saved(tmp_path, "c.clean", "the cat\n\ndog\n")
    expected = [("teh cat", "the cat"), ("", ""), ("dgo", "dog")]
    assert read(tmp_path / "c", "noisy", "clean") == read(f"{tmp_path}/c,a=noisy,b=clean", "a", "b") == expected
    assert read_sources(zipped, "noisy")["source"] == ["teh cat", "", "dgo"]
    assert read_lines(zipped) == ["teh\tcat", "", "dgo"]


def test_a_headerless_file_is_turned_round_by_its_script_or_by_numbers(tmp_path, caplog):
    path = saved(tmp_path, "cmn.txt", "Hi.\t嗨。\tby Tom\nRun.\t跑。\tby Mary\n")
    assert read(path, "zh", "en") == read(f"{path},zh=2", "zh", "en") == [("嗨。", "Hi."), ("跑。", "Run.")]
    assert "zh is column 2" in caplog.text
    assert read(path, "en", "zh")[0] == ("Hi.", "嗨。") and read(f"{path},en=3,de=1")[0] == ("by Tom", "Hi.")
    assert read_sources(path, "zh")[0] == read_sources(f"{path},en=1,zh=2", "zh")[0] == {"source": "嗨。"}


def test_named_columns_that_hold_the_other_direction_are_refused(tmp_path):
    path = saved(tmp_path, "c.csv", "source,target\nHi.,嗨。")
    with pytest.raises(InputError, match="wrong way round: its zh side starts with 'Hi.'"):
        read(path, "zh", "en")
    assert read(f"{path},zh=target,en=source", "zh", "en") == [("嗨。", "Hi.")]


def test_options_settle_what_a_file_leaves_open(tmp_path):
    path = saved(tmp_path, "a,b=c.csv", 'Frage,Antwort\n"Why" he asked,Darum')
    assert read(f"{path},en=frage,de=Antwort,quotes=no") == read(f"{path},header=yes,en=1,de=2,quotes=no")
    assert read(f"{path},header=no,quotes=no") == [("Frage", "Antwort"), ('"Why" he asked', "Darum")]


def test_shards_are_read_in_the_order_of_their_numbers(tmp_path):
    for number in range(11):
        saved(tmp_path, f"train-{number}-of-11.parquet", parquet({"en": [number], "de": ["x"]}))
    saved(tmp_path, "dev.csv", "en,de\nv,w")
    assert [source for source, _ in read(tmp_path)] == [str(number) for number in range(11)]
    assert read(tmp_path, split="validation") == [("v", "w")]
    with pytest.raises(InputError, match="test.en does not exist"):
        read(tmp_path, split="test")
    (tmp_path / "train-3-of-11.parquet").unlink()
    with pytest.raises(InputError, match="10 shards of train, but their names say 11"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", "en,fr\na,b", "c.csv, line 1: no column de among the 2 columns en, fr"),
        ("c.csv", "es,fr\na,b", "no column en"),
        ("c.csv", "en,en,de\na,b,c", "more than one column en"),
        ("c.csv", "en,de\na,b\nyes, sir,ja", "c.csv, line 3: has 3 cells, not 2"),
        ("c.csv", 'en,de\na,b\n"c,d\ne,f\n', "c.csv, line 3: .*opens a quote"),
        ("c.csv", "en,de\nGröße,b".encode("cp1252"), "c.csv, line 2: byte 0xF6 is not UTF-8"),
        ("c.csv", "en,de\n", "c.csv is empty"),
        ("c.tsv", "a\tb\nc\td\te\nf\tg", "c.tsv, line 2: has 3 cells, not 2"),
        ("c.tsv", "a\tb\nc\nf\tg", "c.tsv, line 2: has 1 cells, not 2"),
        ("c.tsv", "1\tHi\t2\tHallo", "no words in column 1"),
        ("c.tsv", "just text\nmore text", "line 1: has one column"),
        ("c.en", "just text", "shared start"),
        ("c.jsonl", '{"en": "a", "de": "b"}\n\n{"en": ', "c.jsonl, line 3: not JSON"),
        ("c.jsonl", '{"en": "a", "de": ["b"]}', "line 1: de must hold one text"),
        ("c.jsonl", '{"en": "a", "de": "\\ud83d"}', "line 1: de holds half"),
        ("c.jsonl", '{"translation": {"en": "a", "fr": "b"}}', "no column de"),
        ("c.json", '[{"en": "a", "de": "b"}]', "line 1: not a JSON object"),
        ("c.parquet", "text", "c.parquet cannot be read"),
        ("c.parquet", parquet({"en": [b"\xff"], "de": ["b"]}), "column en does not hold UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, name, content))


def test_a_gzip_file_that_was_cut_short_is_refused(tmp_path):
    path = saved(tmp_path, "c.csv.gz", sheet(PAIRS))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="c.csv.gz is not a whole gzip file"):
        read(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("wieght=2", "unknown option wieght"),
        ("weight=0", "above 0"),
        ("weight=nan", "above 0"),
        ("weight=1,weight=2", "one value"),
        ("header=1", "yes or no"),
        ("en=1,de=1", "both languages"),
        ("en=4", "no column 4"),
    ],
)
def test_a_bad_option_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        read(f"{saved(tmp_path, 'c.csv', 'a,b')},{options}")
