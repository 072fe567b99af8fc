import pytest

from hf_nat.errors import InputError
from hf_nat.workflows.defaults import with_defaults
from hf_nat.workflows.recipe import Recipe, read_recipe_file, with_flags

REQUIRED = {"data": ["d"], "source_lang": "en", "target_lang": "de", "output_dir": "o"}


def test_defaults_grow_with_the_corpus_and_never_override():
    recipes = [with_defaults(Recipe(**REQUIRED), pairs) for pairs in (200, 30_000, 4_500_000)]
    assert [(recipe.size, recipe.vocab_size) for recipe in recipes] == [
        ("tiny", 1000),
        ("small", 6000),
        ("base", 32000),
    ]
    assert recipes[0].epochs > recipes[1].epochs > recipes[2].epochs
    chosen = with_defaults(Recipe(**REQUIRED, size="big", dropout=0, finetune_epochs=0), 200)
    assert (chosen.size, chosen.dropout, chosen.finetune_epochs) == ("big", 0, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": None}, "--data is required"),
        ({"size": "huge"}, "--size must be one of"),
        ({"epochs": -1}, "--epochs must be at least 0"),
        ({"learning_rate": float("nan")}, "--learning-rate must be"),
        ({"target_lang": "en"}, "both en"),
        ({"init_from": "m", "size": "tiny"}, "leave out --size"),
        ({"model": "marian", "finetune_epochs": 1}, "is for a CMLM"),
        ({"monolingual": ["m"], "teacher": "none"}, "needs a --teacher"),
        ({"teacher_prefix": ">>deu<<"}, "need --teacher MODEL"),
        ({"teacher": "auto", "init_from": "m"}, "leave out --init-from"),
        ({"teacher": "m", "back_translate": ["b"]}, "leave it out with --teacher MODEL"),
        ({"objective": "ctc", "ngram_size": 3}, "no other objective"),
        ({"model": "marian", "upsampling": 2}, "is for a CMLM"),
        ({"model": "marian", "corrections": ["c"]}, "needs --model secoco or cmlm"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Recipe(**REQUIRED | settings)


def test_a_model_that_already_translates_is_trained_gently():
    opus = {"model_type": "marian", "d_model": 512}
    robust, one_pass = (
        with_defaults(Recipe(**REQUIRED, model=kind, init_from="m"), 3000, opus) for kind in ("secoco", "cmlm")
    )
    assert (robust.learning_rate, robust.noise) == (1e-4, "mixed")
    assert (one_pass.learning_rate, one_pass.noise) == (1e-3, "none") and one_pass.epochs > robust.epochs


def test_a_model_goes_on_as_its_own_kind_at_a_low_rate():
    secoco, cmlm = (
        with_defaults(Recipe(**REQUIRED, init_from="m"), 30_000, {"model_type": kind, "d_model": 512})
        for kind in ("secoco", "cmlm")
    )
    assert (secoco.model, cmlm.model, cmlm.learning_rate, cmlm.finetune_learning_rate) == ("secoco", "cmlm", 1e-4, 4e-5)


def test_flags_override_a_file():
    recipe = with_flags(REQUIRED | {"steps": 300_000, "finetune_steps": 9, "seed": 3}, {"epochs": 1, "data": ["e"]})
    assert (recipe.steps, recipe.epochs, recipe.finetune_steps, recipe.seed, recipe.data) == (None, 1, 9, 3, ["e"])


def test_yaml_means_what_was_typed(tmp_path):
    (tmp_path / "r.yaml").write_bytes("source-lang: no  # Norwegian\r\nlearning_rate: 5e-4\r\n".encode("utf-8-sig"))
    assert read_recipe_file(tmp_path / "r.yaml") == {"source_lang": "no", "learning_rate": 0.0005}


@pytest.mark.parametrize("line", ["epoch: 2", "seed: 2", "epochs: many", "epochs:", "epochs: [1]", "a: b: c"])
def test_a_bad_yaml_line_is_named(tmp_path, line):
    (tmp_path / "r.yaml").write_text(f"seed: 1\n{line}\n")
    with pytest.raises(InputError, match=r"r.yaml.*, line 2"):
        read_recipe_file(tmp_path / "r.yaml")


@pytest.mark.parametrize(
    ("settings", "start", "expected"),
    [
        ({}, None, ("auto", "ctc", "ctc_bigrams", 2)),
        ({"margin": 0.1}, None, ("auto", "cross_entropy", "ngram_oaxe", None)),
        ({"objective": "glat", "teacher": "none"}, None, ("none", "glat", "ngram_oaxe", None)),
        ({"init_from": "m"}, {"model_type": "marian"}, ("none", "ctc", "ctc_bigrams", 2)),
        ({"init_from": "m"}, {"model_type": "cmlm"}, ("none", "cross_entropy", "ngram_oaxe", None)),
        ({"init_from": "m"}, {"model_type": "cmlm", "upsampling": 3}, ("none", "ctc", "ctc_bigrams", 3)),
    ],
)
def test_the_objectives_follow_the_settings_and_the_start(settings, start, expected):
    recipe = with_defaults(Recipe(**REQUIRED | settings), 30_000, start and start | {"d_model": 192})
    assert (recipe.teacher, recipe.objective, recipe.finetune_objective, recipe.upsampling) == expected


def test_a_language_with_longer_targets_gets_more_slots():
    assert [with_defaults(Recipe(**REQUIRED), 9, growth=growth).upsampling for growth in (1, 2.1, 9)] == [2, 2.5, 4]
