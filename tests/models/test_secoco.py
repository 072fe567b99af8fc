import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, MarianMTModel

from hf_nat import NATTrainer, NATTrainingArguments, SecocoForConditionalGeneration, Translator
from hf_nat.data.encoded import EncodedPairs
from hf_nat.models.edit_heads import Proposals

NOISE = "repeat: 0.1\nfillers: {rate: 0.1, words: [um]}\ndrop_function_words: {rate: 0.5, words: [the]}\n"


@pytest.mark.parametrize("beams", [1, 4])
def test_untrained_it_is_marian_and_edits_nothing(opus, ordered_pairs, beams, tmp_path):
    marian, secoco = (kind.from_pretrained(opus) for kind in (MarianMTModel, SecocoForConditionalGeneration))
    sources, targets = zip(*ordered_pairs[:8], strict=True)
    batch = AutoTokenizer.from_pretrained(opus)(
        [f">>deu<< {s}" for s in sources], text_target=targets, padding=True, return_tensors="pt"
    )
    assert torch.equal(secoco(**batch).logits, marian(**batch).logits)
    del batch["labels"]
    expected = marian.generate(**batch, num_beams=beams)
    assert torch.equal(secoco.edit(**batch), batch["input_ids"])
    assert all(torch.equal(secoco.generate(**batch, num_beams=beams, edit=edit), expected) for edit in (False, True))
    secoco.save_pretrained(tmp_path)
    loaded = AutoModelForSeq2SeqLM.from_pretrained(tmp_path)
    assert type(loaded) is SecocoForConditionalGeneration
    assert_close(loaded.state_dict(), secoco.state_dict())


def test_the_heads_are_a_small_part_of_a_small_model(make_model):
    model = make_model("secoco")
    assert sum(weight.numel() for weight in model.edit_heads.parameters()) < 0.07 * model.num_parameters()


@pytest.mark.parametrize(("cycling", "expected"), [(True, [6, 0]), (False, [5, 5, 5, 5, 0])])
def test_editing_stops_at_a_cycle_or_after_three_rounds(make_model, cycling, expected):
    def propose(input_ids, real):
        first = (torch.arange(input_ids.shape[1]) == 0).float()[None]
        options = (11 - input_ids if cycling else input_ids)[..., None]
        return Proposals(first * cycling, first, options, torch.ones_like(options))

    model = make_model("secoco")
    model.propose_edits = propose
    assert model.edit(torch.tensor([[5, 0]])).tolist() == [expected]


@pytest.mark.parametrize("kind", ["secoco", "cmlm"])
def test_both_models_learn_to_repair_and_to_translate_noise(kind, ordered_pairs, tmp_path):
    from hf_nat.data.tokenizer import train_tokenizer
    from hf_nat.workflows.new_model import new_model

    pairs = [(f"the {source}", target) for source, target in ordered_pairs]
    tokenizer = train_tokenizer([text for pair in [*pairs, ("um um", "um")] for text in pair], 1000)
    torch.manual_seed(0)
    small = {"encoder_layers": 1, "decoder_layers": 1, "dropout": 0.0} | (
        {"edit_heads": True} if kind == "cmlm" else {}
    )
    model = new_model(kind, "tiny", tokenizer, **small)
    (tmp_path / "noise.yaml").write_text(NOISE)
    settings = {"max_steps": 260, "max_tokens": 300, "learning_rate": 8e-3, "decay_share": 0.5, "save_strategy": "no"}
    args = NATTrainingArguments(tmp_path / "model", noise=str(tmp_path / "noise.yaml"), bf16=False, **settings)
    data = [EncodedPairs(part, tokenizer, 64) for part in (pairs[20:], pairs[:20])]
    trainer = NATTrainer(model, args, train_dataset=data[0], eval_dataset=data[1], processing_class=tokenizer)
    trainer.train()
    trainer.save_model()

    clean, targets = map(list, zip(*pairs[:20], strict=True))
    # The first word is lost, the third is doubled, and there is a filler.
    noisy = [" ".join([*words[1:3], *words[2:6], "um", *words[6:]]) for words in map(str.split, clean)]

    def right(found, expected):
        return sum(a == b for a, b in zip(found, expected, strict=True))

    batch = tokenizer(noisy, padding=True, return_tensors="pt").to(model.device)
    assert right(tokenizer.batch_decode(model.eval().edit(**batch), skip_special_tokens=True), clean) >= 18
    assert right(tokenizer.batch_decode(model.generate(**batch, edit=True), skip_special_tokens=True), targets) >= 16
    translator = Translator.from_pretrained(tmp_path / "model", mode="edit")
    assert translator.correct(clean) == clean and right(translator.correct(noisy), clean) >= 18
    assert right(translator.translate(noisy), targets) >= 16
