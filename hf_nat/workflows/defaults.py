"""What `hf-nat train` picks for the settings that it is not given."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..data.settings import default_vocab_size
from ..errors import InputError
from ..losses.ngram_oaxe import DEFAULT_MARGIN
from .recipe import NO_TEACHER, OWN_TEACHER, SIZES, Recipe

# The peak learning rate of each size, from scratch and for a model that already translates.
_LEARNING_RATES = {"tiny": (4e-3, 2e-3), "small": (3e-3, 1.5e-3), "base": (1e-3, 1e-4), "big": (7e-4, 7e-5)}
DEFAULT_UPSAMPLING = 2


def sentences_to_splice(recipe: Recipe, pairs: int, monolingual: int) -> int:
    if recipe.spliced is not None or recipe.chosen_teacher != OWN_TEACHER:
        return recipe.spliced or 0
    return max(0, min(5 * pairs, 200_000) - pairs - monolingual)


def with_defaults(
    recipe: Recipe, pairs: int, start: Mapping[str, Any] | None = None, translated: int | None = None, growth: float = 1
) -> Recipe:
    """`recipe`, with nothing left open. `start` is the config of the model that it starts from.

    `translated` is how many of the pairs the run's own teacher learnt from. The student's work follows that number.
    `growth` is how many tokens all but the longest targets have for each of their source's.
    """
    kind = recipe.model or ("secoco" if start and start["model_type"] == "secoco" else "cmlm")
    size = recipe.size or ("tiny" if pairs < 10_000 else "small" if pairs < 1_000_000 else "base")
    if start:
        size = SIZES[sum(start["d_model"] >= width for width in (128, 384, 768))]
    one_pass, teacher = kind == "cmlm", recipe.chosen_teacher
    continues = bool(start and (start["model_type"] == "cmlm") == one_pass)
    roomy = next((slots for slots in (DEFAULT_UPSAMPLING, 2.5, 3) if slots >= 1.1 * growth), 4)
    inherited = (start or {}).get("upsampling", 0) if continues else roomy
    ctc = one_pass and (recipe.asks_for_ctc or bool(inherited) and not recipe.asks_for_length)
    if continues and one_pass and bool(inherited) != ctc:  # its decoder must learn another way to write
        if recipe.epochs == 0:
            other = "CTC, so it takes ctc or ctc_bigrams" if inherited else "a length predictor, so it cannot take CTC"
            raise InputError(f"{recipe.init_from} was trained with {other}. To convert it, leave out --epochs 0")
        continues = False

    # A larger corpus needs fewer passes. At 29,000 pairs this is what two cores do in twenty minutes.
    work = translated or pairs
    passes = min(100, max(4, round(10 * (29_000 / work) ** (1 / 3))))
    first, second = (0.3, 0.1) if continues and ctc else (0.3, 0.4) if continues else (0.9, 0.4) if one_pass else (1, 0)
    if teacher == OWN_TEACHER and one_pass:
        first, second = (share * max(work / pairs, 1.7 / passes) for share in (0.5, 0.3))
    # With no epochs before it, fine-tuning is the second stage of the run that made the model.
    rate = _LEARNING_RATES[size][continues and recipe.epochs != 0]
    heads = replace(recipe, model=kind).edit_heads
    noisy = heads or kind in ("repair", "reconstruction") or (start or {}).get("edit_heads")
    # Masking and noise already regularise, and a teacher's translations hardly need it.
    regularised = one_pass or noisy or recipe.noise not in (None, "none") or pairs >= 1_000_000
    defaults: dict[str, Any] = {
        "model": kind,
        "teacher": teacher,
        "objective": "ctc" if ctc else "cross_entropy",
        "epochs": round(passes * first, 3),
        "finetune_epochs": round(passes * second, 3) if one_pass else 0,
        "learning_rate": rate,
        "finetune_learning_rate": round(0.4 * (rate if recipe.learning_rate is None else recipe.learning_rate), 12),
        "max_tokens": min(16_384, max(512, int(round(14 * work**0.5, -2)))),
        "noise": "mixed" if noisy else "none",
        "copy_share": 0.1,
        "vocabulary_sample": 1000 if ctc and size in SIZES[:2] else 0,
        "dropout": 0.0 if one_pass and teacher != NO_TEACHER else 0.1 if regularised else 0.15,
    }
    if ctc:
        defaults |= {
            "finetune_objective": "ctc_bigrams",
            "upsampling": inherited or roomy,
            "glancing": 0.0,
        }
    elif one_pass:
        defaults |= {"finetune_objective": "ngram_oaxe", "ngram_size": 2, "margin": DEFAULT_MARGIN}
    if not start:
        defaults |= {"size": size, "vocab_size": default_vocab_size(pairs)}
    return replace(recipe, **{name: value for name, value in defaults.items() if getattr(recipe, name) is None})
