import pytest
import torch
from safetensors.torch import load_file
from torch.testing import assert_close
from transformers import TrainerCallback

from hf_nat import NATTrainer, NATTrainingArguments
from hf_nat.data.encoded import EncodedPairs
from hf_nat.errors import InputError
from hf_nat.workflows.average import average


@pytest.mark.parametrize(("at_the_end", "kept"), [([7, 7, 7], [2, 4]), ([6, 7, 5], [4]), ([6, 6, 7], [5])])
def test_the_best_two_are_averaged_unless_that_scores_worse(make_model, tokenizer, pairs, tmp_path, at_the_end, kept):
    scores, weights = iter([1, 8, 3, 9, 2, *at_the_end]), {}

    class Weights(TrainerCallback):
        def on_step_end(self, args, state, control, model, **kwargs):
            weights[state.global_step] = model.shared.weight.detach().clone()

    examples = EncodedPairs(pairs[:4], tokenizer, 99)
    args = NATTrainingArguments(
        tmp_path, max_steps=5, eval_strategy="steps", eval_steps=1, keep_best=2, save_strategy="no"
    )
    trainer = NATTrainer(
        make_model(), args, None, examples, examples, tokenizer, compute_metrics=lambda _: {"bleu": next(scores)}
    )
    trainer.add_callback(Weights)
    trainer.train()
    assert sorted(path.name for path in (tmp_path / "best").iterdir()) == ["2.safetensors", "4.safetensors"]
    assert_close(trainer.model.shared.weight, torch.stack([weights[step] for step in kept]).mean(0))


@pytest.fixture
def save(tokenizer, tmp_path):
    def save(name, model):
        model.save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
        return tmp_path / name

    return save


def test_the_command_takes_the_mean_even_of_16_bit_weights(make_model, save, tmp_path):
    first, second = make_model(), make_model()
    second.shared.weight.data += 1
    average([save("a", first.half()), save("b", second)], tmp_path / "mean")
    mean = load_file(tmp_path / "mean" / "model.safetensors")
    assert_close(mean["shared.weight"], (first.shared.weight.float() + second.shared.weight) / 2)
    with pytest.raises(InputError, match="already exists"):
        average([tmp_path / "a", tmp_path / "b"], tmp_path / "mean")
    with pytest.raises(InputError, match="different kinds or sizes"):
        average([tmp_path / "a", save("c", make_model("marian"))], tmp_path / "other")
    assert not (tmp_path / "other").exists()


def test_the_command_keeps_the_best_model_if_the_average_is_worse(shipped, tmp_path):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    ruined = AutoModelForSeq2SeqLM.from_pretrained(shipped)
    ruined.shared.weight.data.neg_()
    ruined.save_pretrained(tmp_path / "ruined")
    AutoTokenizer.from_pretrained(shipped).save_pretrained(tmp_path / "ruined")
    (tmp_path / "val.tsv").write_text("en\tde\nA man is sitting on a bench.\tEin Mann sitzt auf einer Bank.\n")
    scores = average([shipped, tmp_path / "ruined"], tmp_path / "out", str(tmp_path / "val.tsv"))
    assert scores[str(shipped)] > scores["average"]
    assert_close(load_file(tmp_path / "out" / "model.safetensors")["shared.weight"], -ruined.shared.weight)
