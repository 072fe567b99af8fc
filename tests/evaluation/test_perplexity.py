import json
import math

import pytest
import torch
from transformers import BertConfig, BertForMaskedLM, GPT2Config, GPT2LMHeadModel

from hf_nat.cli import main
from hf_nat.errors import InputError
from hf_nat.evaluation.perplexity import LanguageModel

POSITIONS = 32


@pytest.fixture(scope="module")
def gpt(tokenizer):
    torch.manual_seed(0)
    sizes = {"n_positions": POSITIONS, "n_embd": 16, "n_layer": 1, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    return GPT2LMHeadModel(GPT2Config(vocab_size=len(tokenizer), initializer_range=0.3, **sizes)).eval()


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def ids_of(tokenizer, line):
    return [tokenizer.eos_token_id, *tokenizer(line, add_special_tokens=False)["input_ids"]]


def test_perplexity_is_that_of_the_models_own_loss(gpt, tokenizer, pairs, tmp_path, capsys):
    lines = [target for _, target in pairs[:6]]
    rows = [torch.tensor([ids_of(tokenizer, line)]) for line in lines]
    losses = [gpt(row, labels=row).loss.item() * (row.numel() - 1) for row in rows]
    expected = pytest.approx(math.exp(sum(losses) / sum(row.numel() - 1 for row in rows)), rel=1e-4)
    model = LanguageModel(gpt, tokenizer)
    assert model.perplexity(["", *lines]) == expected and model.perplexity([" "]) is None

    (text := tmp_path / "text").write_text("\n".join(lines), encoding="utf-8")
    folder = saved(tmp_path / "gpt", gpt, tokenizer)
    assert main(["evaluate", f"--hyp={text}", f"--ref={text}", f"--language-model={folder}", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert results["perplexity"] == results["reference_perplexity"] == expected


def test_a_line_longer_than_the_model_has_each_token_predicted_once(gpt, tokenizer, pairs):
    line = " ".join(target for _, target in pairs[:10])
    ids, losses = ids_of(tokenizer, line), []
    assert len(ids) > 2 * POSITIONS
    for index in range(1, len(ids)):
        start = max(0, (index - 1) // (POSITIONS // 2) - 1) * (POSITIONS // 2)
        losses.append(-gpt(torch.tensor([ids[start:index]])).logits[0, -1].log_softmax(-1)[ids[index]].item())
    expected = math.exp(sum(losses) / len(losses))
    assert LanguageModel(gpt, tokenizer).perplexity([line]) == pytest.approx(expected, rel=1e-4)


def test_other_kinds_of_model_are_refused(gpt, tokenizer, make_model, tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    bert = BertForMaskedLM(BertConfig(vocab_size=len(tokenizer), initializer_range=0.3, **sizes))
    pickled = saved(tmp_path / "pickled", gpt.config, tokenizer)
    torch.save(gpt.state_dict(), pickled / "pytorch_model.bin")
    for folder, cause in (
        (saved(tmp_path / "bert", bert, tokenizer), "looks ahead"),
        (saved(tmp_path / "marian", make_model("marian"), tokenizer), "not those of a causal"),
        (saved(tmp_path / "bare", gpt), "tokenizer"),
        (pickled, "safetensors"),
        (tmp_path / "absent", "could not be loaded"),
    ):
        with pytest.raises(InputError, match=cause):
            LanguageModel.from_pretrained(folder)
