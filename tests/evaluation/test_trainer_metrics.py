import json

import numpy as np
import pytest
import sacrebleu
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from transformers import ByT5Tokenizer, EvalPrediction, MarianTokenizer

from hf_nat.data.batching import pad
from hf_nat.errors import InputError
from hf_nat.evaluation import translation_metrics


@pytest.fixture
def marian(pairs, tmp_path):
    """A vocabulary for each side, so that decoding with the wrong one gives other words."""
    for side, name in enumerate(("source", "target")):
        with (tmp_path / f"{name}.spm").open("wb") as model:
            lines = (pair[side] for pair in pairs)
            options = {"vocab_size": 60, "hard_vocab_limit": False, "character_coverage": 1.0, "minloglevel": 2}
            SentencePieceTrainer.train(sentence_iterator=lines, model_writer=model, num_threads=1, **options)
        processor = SentencePieceProcessor(model_file=model.name)
        pieces = [*map(processor.id_to_piece, range(len(processor))), "<pad>"]
        (tmp_path / f"{name}.json").write_text(json.dumps({piece: index for index, piece in enumerate(pieces)}))
    files = [str(tmp_path / name) for name in ("source.spm", "target.spm", "source.json", "target.json")]
    return MarianTokenizer(*files, separate_vocabs=True)


@pytest.fixture
def t5():
    return ByT5Tokenizer()


@pytest.mark.parametrize("kind", ["tokenizer", "marian", "t5"])
def test_ids_score_as_their_text_does(kind, pairs, request):
    tokenizer = request.getfixturevalue(kind)
    references = [target for _, target in pairs[:20]]
    hypotheses = [line.partition(" ")[2] for line in references]
    predictions, labels = (pad(tokenizer(text_target=lines)["input_ids"], -100) for lines in (hypotheses, references))
    expected = {
        "bleu": sacrebleu.corpus_bleu(hypotheses, [references]).score,
        "chrf": sacrebleu.corpus_chrf(hypotheses, [references]).score,
    }
    compute = translation_metrics(tokenizer)
    assert 0 < expected["bleu"] < 100
    assert compute(EvalPrediction(predictions, labels)) == compute(((predictions, None), labels)) == expected


def test_logits_are_refused(tokenizer):
    with pytest.raises(InputError, match="predict_with_generate"):
        translation_metrics(tokenizer)(EvalPrediction(np.zeros((1, 2, 9)), np.zeros((1, 2), int)))
