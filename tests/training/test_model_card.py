from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from hf_nat import NATTrainer, NATTrainingArguments
from hf_nat.data.encoded import EncodedPairs
from hf_nat.evaluation import Score
from hf_nat.training.model_card import write_card


def test_what_users_named_stays_text_and_their_paths_stay_private(make_model, tmp_path):
    folder, terms = tmp_path / "it's <b>mine", "<script>x</script>\n# [a](http://b)\n```python\nexit()"
    config = make_model(source_lang="en_XX", target_lang="de").config
    data = [f"{tmp_path}/*a*.tsv,weight=2", "wmt/wmt14"]
    write_card(
        folder, config, {"init_from": f"{tmp_path}/start"}, {"BLEU": Score(1.234, "a|b")}, data, "Ours: only", terms
    )
    card = ModelCard.load(folder / "README.md")
    assert (card.data.language, card.data.datasets, card.data.license) == (["en", "de"], ["wmt/wmt14"], "other")
    assert card.data.license_name == "ours-only" and card.data.eval_results[0].metric_value == 1.23
    page = MarkdownIt().render(card.text)
    assert not any(markup in page for markup in ("<script", "<b>", "<a ", "<em>", str(tmp_path)))
    assert page.count("<pre>") == 1 and "*a*.tsv" in page and "&lt;script&gt;" in page


def test_the_trainers_card_has_its_last_score_with_a_signature(make_model, tokenizer, pairs, tmp_path):
    examples = EncodedPairs(pairs[:2], tokenizer, 99)
    trainer = NATTrainer(make_model(), NATTrainingArguments(tmp_path), None, examples, examples, tokenizer)
    score = trainer.evaluate()["eval_bleu"]
    trainer.create_model_card(license="mit", dataset="org/data")
    card = ModelCard.load(tmp_path / "README.md")
    assert card.data.license == "mit" and f"BLEU {score:.2f} (`nrefs:1|case:mixed" in card.text
