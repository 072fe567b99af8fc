import pytest
import torch

from hf_nat.models.deduplication import classify_tokens, find_stutter


def deduplicate(source, target, probabilities=None):
    """Tokens are separated by bars."""
    source, target = [*source.split("|"), "</s>"], target.split("|")
    vocabulary = sorted({*source, *target, "<pad>"})
    results = set()
    for left, right in ((0, 0), (3, 0), (0, 3)):
        source_ids, target_ids = (
            torch.tensor([[vocabulary.index(token) for token in tokens]])
            for tokens in (["<pad>"] * left + source + ["<pad>"] * right, target + ["<pad>"] * right)
        )
        log_probs = torch.tensor([(probabilities or [0.5] * len(target)) + [1] * right]).log()
        pad = vocabulary.index("<pad>")
        kinds = classify_tokens(vocabulary)
        drop = find_stutter(target_ids, log_probs, target_ids != pad, source_ids, source_ids != pad, kinds)
        results.add("".join(token for token, dropped in zip(target, drop[0], strict=False) if not dropped))
    (result,) = results  # padding changes nothing
    return result.strip()


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (" a| dog|.", " ein| ein| Hund| Hund| Hund|.|.", "ein Hund."),
        (" dogs", " Hund|e|e", "Hunde"),
        (" 1|1|0|0| m", " 1|1|0|0| m", "1100 m"),
        (" a| thousand", " 1|0|0|0", "1000"),
        (" 2| dogs", " 2| 2| Hunde", "2 Hunde"),
        (" w|w|w|.|org", " w|w|w|.|org", "www.org"),
        (" w|w|w|.|org", " w|w|w|w|.|.|org", "www.org"),
        (" so|.|.|.", " also|.|.|.", "also..."),
        (" very| very| big", " sehr| sehr| groß", "sehr sehr groß"),
        (" very| very| big", " sehr| sehr| sehr| groß", "sehr sehr groß"),
        (" no| no| no", " nein| nein| nein", "nein nein nein"),
        (" by|e| by|e|!", " tschüss| tschüss|!", "tschüss tschüss!"),
        (" the| the|me", " das| das| Thema", "das Thema"),
        (" to| Bora| Bora", " nach| nach| Bora| Bora", "nach Bora Bora"),
        (" a", "<0xE3>|<0x81>|<0x81>", "<0xE3><0x81><0x81>"),
        (" very| very| good", "非常|非常|好", "非常非常好"),
    ],
)
def test_stutter_goes_and_text_stays(source, target, expected):
    assert deduplicate(source, target) == expected


def test_the_surest_repeat_is_the_one_kept():
    target, probabilities = " ein| ein| sehr| sehr| großer| großer", [0.9, 0.4, 0.8, 0.8, 0.3, 0.9]
    assert deduplicate(" a| very| very| big", target, probabilities) == "ein sehr sehr großer"
