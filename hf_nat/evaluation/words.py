"""What counts as a word, in scripts with and without spaces."""

import math
import unicodedata
from collections.abc import Sequence

import regex

_KANA = r"\p{Hiragana}\p{Katakana}"
_UNSPACED = rf"\p{{Han}}{_KANA}"
_SPACED_WORD = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+"
WORD = regex.compile(rf"{_SPACED_WORD}|\S", regex.V1)
_CHUNK = regex.compile(rf"[^\s{_UNSPACED}]+|\S")
_TOKENIZERS = dict.fromkeys(("zh", "zho", "chi", "cmn", "cn", "yue"), "zh") | dict.fromkeys(("ja", "jpn", "jp"), "char")
_SAMPLE = 1000  # lines that are enough to tell the script


def words(text: str) -> list[str]:
    """Each punctuation mark, Han character and kana is a word of its own, so the spaces around it do not matter."""
    return WORD.findall(unicodedata.normalize("NFC", text))


def chunks(text: str) -> list[str]:
    """What stands between spaces, except that Chinese and Japanese fall into characters."""
    return _CHUNK.findall(text)


def bleu_tokenizer(references: Sequence[str], language: str | None) -> str:
    """The name of sacreBLEU's tokeniser for a language or, with none given, for the script of the references."""
    if language:
        return _TOKENIZERS.get(regex.split("[-_]", language)[0].lower(), "13a")
    text = " ".join(references[:: math.ceil(len(references) / _SAMPLE)])
    han, kana, spaced = (len(regex.findall(kind, text, regex.V1)) for kind in (r"\p{Han}", f"[{_KANA}]", _SPACED_WORD))
    if han + kana <= spaced:
        return "13a"
    return "char" if kana > han / 4 else "zh"
