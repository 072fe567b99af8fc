"""Finding what is the same in every language: markup, placeholders and addresses.

Each pattern stops where another match could start, or has a bound, which keeps the search linear.
"""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
ALNUM = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
ENTITY = r"&#?\w{1,32};"
TAG = (
    r"<!--(?:[^\-<]++|-(?!->)|<(?!!--))*+-->"
    r"""|<[/!?]?(?:[A-Za-z][\w:\-]*+|\d++(?=/?>))(?=[\s/>])(?:=\s*+"[^"]{0,200}+"|=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|[^<>])*+>"""
)

_ELEMENT = "|".join(  # whose content is not prose
    rf"<{name}\b[^<>]*+>(?:[^<]++|<(?!/?{name}\b))*+</{name}>" for name in ("script", "style", "code", "sub", "sup")
)
_PLACEHOLDER = (
    r"[$%]?\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}"
    r"|%(?:\(\w{1,80}\)|\d{1,2}\$)?[\-+#]?\d{0,2}(?:\.\d{1,2})?l{0,2}[sdifux@](?![A-Za-z\d])"
)
_NAME = rf"(?:{ALNUM}|[_\-])"
_PATH = (
    rf'(?:[^\s<>()\[\]"“”„«»—…{UNSPACED}\u3000-\u303f\uff00-\uffef]|(?<=[/=#])[{UNSPACED}]++'
    r"|\([^\s<>()]{0,200}+\)|\[[^\s<>\[\]]{0,200}+\])*(?<![.,;:!?'’])"
)
# Not those that are also words, such as "it" or "no": there a space may be missing.
_DOMAINS = "com|org|net|edu|gov|info|biz|app|dev|io|ai|co|tv|eu|uk|de|ch|fr|nl|pl|cz|dk|fi|ru|jp|cn|kr|br|ca"
_HOST = (
    rf"(?:{_NAME}{{1,64}}+\.){{1,8}}(?:(?i:{_DOMAINS})(?:\.[a-z]{{2}})?|[a-z]{{2,6}}(?=/\w))"
    r"|localhost(?=:\d)|\d{1,3}(?:\.\d{1,3}){3}(?=[:/]\w)"
)
_ADDRESS = (
    rf"(?<!{ALNUM})(?:(?i:[a-z][a-z\d+]{{1,15}}://|www\.|mailto:){_PATH}"
    rf"|{_NAME}(?:{_NAME}|[.+%&'’]){{0,63}}+@{_NAME}{{1,64}}+(?:\.{_NAME}{{1,64}}+)+"
    rf"|(?:{_HOST})(?!{ALNUM})(?::\d{{1,5}})?(?:(?=/|[?#]\w){_PATH})?)"
)
VERBATIM = f"{_ELEMENT}|{_PLACEHOLDER}|<(?:{_ADDRESS})>|{_ADDRESS}"  # stands in a sentence as a word does

_MAY_BE_ONE = regex.compile(r"[<{%@]|\w[.:][\w/]")
# A few letters on either side belong to it, as in "v{0}", "{n}th" and "H<sub>2</sub>O".
_LITERAL = regex.compile(
    rf"(?:(?<!{ALNUM})[A-Za-z]{{1,2}})?(?:(?:{VERBATIM})(?:[A-Za-z]{{1,3}}(?!{ALNUM}))?)++|(?P<tag>{TAG})",
    regex.VERSION1,
)


def find_literals(text: str) -> list[regex.Match]:
    """The markup tags, which have the group `tag`, and all that is `VERBATIM`."""
    return list(_LITERAL.finditer(text)) if _MAY_BE_ONE.search(text) else []
