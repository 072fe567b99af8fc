"""The README.md of a trained model. Whatever the user named or wrote goes in as text, never as markup."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCardData

from ..data.settings import language_code
from ..data.splits import HUB_ID
from ..evaluation import Score

_KINDS = {
    "cmlm": "A conditional masked language model, which writes a whole translation in one pass.",
    "secoco": "A Marian model with Secoco's edit heads, which translates noisy text and can show what it repaired.",
    "marian": "An autoregressive Marian model.",
}
_HUB_LICENSES = re.compile(
    r"mit|apache-2\.0|bsd-[23]-clause|cc0-1\.0|cc-by-2\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|[al]?gpl-3\.0"
)
_ARGUMENTS = (
    *("objective", "ngram_size", "margin", "glancing", "noise", "copy_share", "vocabulary_sample"),
    *("max_tokens", "gradient_accumulation_steps", "learning_rate"),
    *("num_train_epochs", "max_steps", "muon", "keep_best", "seed"),
)


def write_card(
    folder: Path,
    config: Any,
    settings: Mapping[str, Any],
    scores: Mapping[str, Score],
    data: Sequence[str],
    license: str | None = None,
    terms: str | None = None,
) -> None:
    name, heads = folder.resolve().name, bool(getattr(config, "edit_thresholds", None))
    languages = [getattr(config, f"{side}_lang", None) for side in ("source", "target")]
    data = [_public(spec) for spec in data]
    settings = {key: _public(value) if isinstance(value, str) else value for key, value in settings.items()}
    lines = [
        f"---\n{_metadata(name, config, languages, scores, data, license).to_yaml()}\n---\n",
        f"# {_text(name)}\n",
        _KINDS.get(config.model_type, "A translation model.")
        + (f" It translates from {_text(languages[0])} to {_text(languages[1])}." if all(languages) else ""),
        "\n## Use\n\nInstall hf-nat, and name this folder or its Hub id:\n\n```python\nfrom hf_nat import Translator\n",
        f"translator = Translator.from_pretrained({name!r})",
        'print(translator.translate(["Your text goes here."]))',
        *['print(translator.correct(["Your text text goes here."]))'] * heads,
        "```\n\n## Scores\n",
        *(f"- {metric} {score.score:.2f} (`{score.signature}`)" for metric, score in scores.items()),
        "\nThese are on the validation set, on which settings were also chosen." if scores else "It was not scored.",
        "\n## Data and terms\n",
        *(f"- {_text(spec)}" for spec in data),
        f"\n{_text(terms) if terms else 'The terms of the data were not stated. They may bind the model too.'}",
        "\n## Settings\n",
        *(f"- `{key}`: {_text(value)}" for key, value in settings.items() if value is not None),
        "\n## Limits\n",
        "- It knows only the kind of text that it was trained on. Other text can come out wrong, with no warning.",
        "- It can garble rare words, and it repeats the biases of its data.",
        *["- In one pass it makes more mistakes of grammar than an autoregressive model."]
        * (config.model_type == "cmlm"),
        *["- In text unlike its training text, `correct` does little but remove repeats and fillers."] * heads,
    ]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def trainer_settings(args: Any) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _ARGUMENTS}


def _metadata(
    name: str, config: Any, languages: list[Any], scores: Mapping[str, Score], data: list[str], license: str | None
) -> ModelCardData:
    codes = [language_code(language) for language in languages if language]
    hub_data = [spec for spec in data if HUB_ID.fullmatch(spec)]
    terms = {"license": license}
    if license and not _HUB_LICENSES.fullmatch(license):
        terms = {"license": "other", "license_name": re.sub("[^a-z0-9.]+", "-", license.lower()).strip("-") or "other"}
    source = (hub_data or ["custom"])[0]
    results = [
        EvalResult("translation", source, source, metric.lower(), round(score.score, 2), dataset_split="validation")
        for metric, score in scores.items()
    ]
    return ModelCardData(
        language=list(dict.fromkeys(code for code in codes if re.fullmatch("[a-z]{2,3}", code))) or None,
        library_name="transformers",
        pipeline_tag="translation",
        tags=["hf-nat", config.model_type],
        datasets=hub_data or None,
        model_name=name if results else None,
        eval_results=results or None,
        **terms,  # type: ignore[arg-type]
    )


def _public(name: str) -> str:
    """A Hub id as it is, and of a path only its last part."""
    place = name.partition(",")[0] if "=" in name else name
    is_path = not HUB_ID.fullmatch(place) or Path(place).parent.exists()
    return Path(place).name or place if is_path else place


def _text(value: Any) -> str:
    return re.sub(r"([\\`*_\[\]<>#|&~$]|^[-+=])", r"\\\1", " ".join(str(value).split()))
