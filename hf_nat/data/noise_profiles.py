"""The built-in rates and word lists."""

from .settings import language_code

# A rate is the chance at each word, mark or listed word. The first three profiles are the Secoco paper's.
_WMT = {"delete": 0.02, "repeat": 0.014, "insert": 0.006}
_DIALOGUE = {"drop_pronouns": 0.3, "drop_punctuation": 0.3, "typos": 0.04}  # that is about 1% of all words
_SPEECH = {"fillers": 0.02, "drop_punctuation": 0.18, "swap_punctuation": 0.15}  # 30% of marks between them
_TYPING = {"slips": 0.03, "swap_letters": 0.03, "case": 0.02}
PROFILES = {
    "mixed": _WMT | _DIALOGUE | _SPEECH | _TYPING | {"drop_function_words": 0.08},
    "wmt": _WMT,
    "dialogue": _DIALOGUE,
    "speech": _SPEECH,
    "typing": _TYPING,
}

# Entries are separated by |.
_ANY_LANGUAGE = {"swap_punctuation": ". , ? !|， 。 ？ ！"}
_ENGLISH = {
    "drop_pronouns": "i|you|he|she|it|we|they|me|him|her|us|them|my|your|his|its|our|their",
    "drop_function_words": "a|an|the|of|in|on|at|to|for|with|by|from|as|and|is|are|was|were|be|has|have|that",
    "insert": "the|a|of|to|and|in|is|that|for|on|it|with|as|was|at|be|by|are|this|from|have|an|or|but",
    "fillers": "um|uh|er|um|uh|er|ah|erm|hmm|umm|uhh|uhm|eh|mm|um,|uh,|er,|you know|I mean",
    "typos": "a an|is are|was were|has have|do does|to too two|their there they're|its it's|your you're|then than"
    "|of off|form from|where wear|here hear|by buy|for four|no know|one won|right write|see sea|threw through"
    "|whose who's|loose lose|quiet quite|weather whether|peace piece|board bored|road rode|red read|blue blew"
    "|hole whole|new knew|wait weight|week weak|sun son|hair hare|stairs stares|affect effect|passed past",
}
_CHINESE = {
    "drop_pronouns": "我|你|您|他|她|它|我们|你们|他们|她们|它们|咱们|我們|你們|他們|她們|它們",
    "drop_function_words": "的|了|是|在|把|被|和|着|著|得|地",
    "insert": "的|了|是|我|你|他|在|有|这|那|就|也|都|一|个|和",
    "fillers": "嗯|呃|啊|额|哦|唉|那个|这个|就是|然后|那個|就是说",
    "typos": "的 地 得|在 再|他 她 它|做 作 坐 座|是 事 时 市|那 哪|吗 嘛 妈|吧 把 八|以 已 一|像 象 向 想|有 又 由"
    "|到 道 倒|不 部 步|会 回|要 药|这 着|和 合 河|就 旧 救|没 每|们 门|见 件 间|买 卖|里 理 力|知 只 之|进 近 今"
    "|完 玩 晚|带 代 戴|生 声|经 精|应 因 音|工 公|为 位 未|话 化 画|么 末|个 各|太 台|还 孩|需 须|相 香|记 计",
}


def word_lists(language: str) -> dict[str, tuple[str, ...]]:
    """The lists for a language code such as en, eng, zh-CN or cmn."""
    code = language_code(language)
    own = {"en": _ENGLISH, "eng": _ENGLISH, "zh": _CHINESE, "zho": _CHINESE, "cmn": _CHINESE}.get(code, {})
    return {name: tuple(entries.split("|")) for name, entries in (_ANY_LANGUAGE | own).items()}
