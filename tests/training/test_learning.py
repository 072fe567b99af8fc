"""The claim of the paper, on a corpus where each source has several right phrase orders."""

import copy

from hf_nat import NATTrainer, NATTrainingArguments
from hf_nat.data.encoded import EncodedPairs
from hf_nat.data.synthetic import is_valid_translation, synthetic_pairs
from hf_nat.workflows.tuning import translator_of


def test_the_judge_accepts_any_phrase_order_and_nothing_else():
    source = "old cats sleep near red bridges every cold morning"
    assert is_valid_translation(source, "omni frida mateno vela gatu dormis prok ruga ponto")
    assert not is_valid_translation(source, "omni mateno frida vela gatu dormis prok ruga ponto")
    assert not is_valid_translation(source, "vela gatu dormis vela gatu dormis prok ruga ponto")


def test_ngram_oaxe_learns_what_cross_entropy_cannot(make_model, tokenizer, tmp_path):
    pairs = synthetic_pairs(4200)
    examples, unseen = EncodedPairs(pairs[:4000], tokenizer, 256), [source for source, _ in pairs[4000:]]

    def train(model, objective, learning_rate):
        settings = {"max_tokens": 600, "max_steps": 200, "warmup_steps": 10, "bf16": False, "save_strategy": "no"}
        arguments = NATTrainingArguments(tmp_path, objective=objective, learning_rate=learning_rate, **settings)
        NATTrainer(model, arguments, train_dataset=examples, processing_class=tokenizer).train()
        return model

    def share_right(model):
        translator = translator_of(model, tokenizer)
        return sum(map(is_valid_translation, unseen, translator.translate(unseen))) / len(unseen)

    pretrained = train(make_model(), "cross_entropy", 4e-3)
    assert share_right(train(copy.deepcopy(pretrained), "ngram_oaxe", 2e-3)) >= 0.9
    assert share_right(train(copy.deepcopy(pretrained), "one_pass_cross_entropy", 2e-3)) <= 0.5
