"""What the scripts in `trainers/` share: the arguments of Transformers' translation example, and the data they name."""

import json
import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from accelerate.state import PartialState
from accelerate.utils import broadcast_object_list
from transformers import HfArgumentParser

from ..data.corpus import Corpus, Pair, read_corpus
from ..data.encoded import EncodedPairs
from ..data.settings import MAX_LENGTH, default_vocab_size
from ..data.tokenizer import learn_tokenizer, load_tokenizer
from ..data.yaml_settings import read_settings
from ..errors import InputError
from ..files import write_atomically
from ..training import NATTrainingArguments
from ..training.model_card import trainer_settings
from ..translation.checkpoint import Checkpoint, read_json
from .defaults import DEFAULT_UPSAMPLING
from .tuning import translator_of

_UNFINISHED = "_unfinished.json"  # Trainer pushes no file whose name starts with an underscore


def _option(help: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": help})


@dataclass
class ScriptArguments:
    source_lang: str = field(metadata={"help": "As in the names of the files or columns."})
    target_lang: str = field(metadata={"help": "Likewise."})
    model_name_or_path: str | None = _option("A model of ours or of Marian's. Without one, a new model is trained.")
    size: str = _option("The size of a new model: tiny, small, base or big.", "small")
    tokenizer_name: str | None = _option("A tokenizer for a new model. Without one, it is learnt from the data.")
    dataset_name: str | None = _option("A Hub data set, or anything else that `hf-nat train --data` takes.")
    dataset_config_name: str | None = _option("Its config.")
    train_file: str | None = _option("Training pairs, instead of a data set.")
    validation_file: str | None = _option("Validation pairs. Without any, some are held out.")
    test_file: str | None = _option("Test pairs, for --do_predict.")
    source_prefix: str = _option("Put before each source, such as '>>deu<< '.", "")
    max_source_length: int = _option("Training pairs with a longer source are left out.", MAX_LENGTH)
    max_target_length: int = _option("Likewise.", MAX_LENGTH)
    max_train_samples: int | None = _option("Use only the first so many.")
    max_eval_samples: int | None = _option("Likewise.")
    max_predict_samples: int | None = _option("Likewise.")
    num_beams: int | None = _option("The beam size of evaluation and prediction, for Secoco.")
    overwrite_output_dir: bool = _option("Start again, even if the folder holds a model or checkpoints.", False)

    def read_corpus(self, predict: bool = False) -> Corpus:
        if bool(self.dataset_name) == bool(self.train_file):
            raise InputError("Give either --dataset_name or --train_file")
        config = f",config={self.dataset_config_name}" if self.dataset_config_name else ""
        data, languages = self.train_file or f"{self.dataset_name}{config}", (self.source_lang, self.target_lang)
        corpus = read_corpus(data, *languages, validation=self.validation_file, test=self.test_file)
        if predict and not corpus.test:
            raise InputError("--do_predict needs a --test_file, or a data set with a test split")
        return corpus

    def tokenizer(self, corpus: Corpus) -> Any:
        if name := self.tokenizer_name or self.model_name_or_path:
            return load_tokenizer(name)
        first = PartialState().is_main_process
        learnt = learn_tokenizer(corpus, default_vocab_size(len(corpus.train))) if first else None
        return broadcast_object_list([learnt])[0]

    def data_sets(self, corpus: Corpus, tokenizer: Any, model: Any) -> dict[str, Any]:
        """`train_dataset` and `eval_dataset`, for a trainer."""
        train = list(zip(*corpus.train[: self.max_train_samples].values(), strict=True))
        splits = {"train_dataset": train, "eval_dataset": corpus.validation[: self.max_eval_samples]}
        limit = model.config.max_position_embeddings
        longest = min(self.max_source_length, limit), min(self.max_target_length, limit)
        return {name: EncodedPairs(self.prefixed(pairs), tokenizer, longest) for name, pairs in splits.items()}

    def prefixed(self, pairs: list[Pair]) -> list[Pair]:
        return [(self.source_prefix + source, target) for source, target in pairs]


@contextmanager
def script_arguments(**defaults: Any) -> Iterator[tuple[ScriptArguments, NATTrainingArguments]]:
    """Parse the flags, which override `--config FILE.yaml`, which overrides `defaults`. Bad input ends the script."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_nat").setLevel(logging.INFO)
    parser = HfArgumentParser((ScriptArguments, NATTrainingArguments), allow_abbrev=False)
    parser.add_argument("--config", type=Path, help="A YAML file of these settings, which flags override.")
    parser.set_defaults(**defaults)
    try:
        try:
            script, args, _ = parser.parse_args_into_dataclasses(_flags_in_file(parser) + sys.argv[1:])
        except ValueError as error:  # an unknown flag, or a value that the arguments refuse
            raise InputError(str(error)) from None
        args.generation_num_beams = script.num_beams or args.generation_num_beams
        finished = Path(args.output_dir, "config.json").exists() and not Path(args.output_dir, _UNFINISHED).exists()
        if args.do_train and finished and not (script.overwrite_output_dir or args.resume_from_checkpoint):
            raise InputError(f"{args.output_dir} already holds a model. Choose another, or add --overwrite_output_dir")
        yield script, args
    except (InputError, OSError) as error:
        sys.exit(f"{parser.prog}: error: {error}")


def shape_for(objective: str, start: str | None) -> dict[str, Any]:
    """A CMLM upsamples for the CTC objectives, and predicts its length for the others. Cross-entropy suits both."""
    inherited = Checkpoint.find(start).config.get("upsampling", 0) if start else 0
    wanted = inherited or DEFAULT_UPSAMPLING if objective.startswith("ctc") else 0
    return {"upsampling": inherited if objective == "cross_entropy" else wanted}


def train(trainer: Any, script: ScriptArguments, corpus: Corpus) -> None:
    """Train from the last whole checkpoint of the same run, if there is one."""
    args, folder = trainer.args, Path(trainer.args.output_dir)
    names = (
        "model_name_or_path",
        "size",
        "source_prefix",
        "max_source_length",
        "max_target_length",
        "max_train_samples",
    )
    identity = {name: getattr(script, name) for name in names} | trainer_settings(args) | {"data": corpus.fingerprint}
    states = [] if script.overwrite_output_dir else folder.glob("checkpoint-*/trainer_state.json")
    whole = [path.parent for path in states if path.read_text().rstrip().endswith("\n}")]  # it is written last
    checkpoint = args.resume_from_checkpoint
    if whole and not checkpoint:
        earlier = read_json(folder / _UNFINISHED) if (folder / _UNFINISHED).exists() else {}
        if changed := [name for name in identity if identity[name] != earlier.get(name)]:
            raise InputError(
                f"{folder} holds checkpoints of a run with different {', '.join(changed)}. "
                "Repeat its command to resume it, or add --overwrite_output_dir"
            )
        checkpoint = str(max(whole, key=lambda path: int(path.name.split("-")[1])))
    trainer.accelerator.wait_for_everyone()
    if trainer.is_world_process_zero():
        for old in folder.glob("checkpoint-*") if script.overwrite_output_dir and not checkpoint else ():
            shutil.rmtree(old)
        write_atomically(folder / _UNFINISHED, json.dumps(identity))
    trainer.train(resume_from_checkpoint=checkpoint)


def finish(trainer: Any, script: ScriptArguments, corpus: Corpus) -> None:
    """Evaluate, predict, save and push, as the flags say."""
    args, data = trainer.args, script.dataset_name or script.train_file
    if args.do_eval:
        metrics = trainer.evaluate()
        trainer.log_metrics("eval", metrics)
        trainer.save_metrics("eval", metrics)
    if args.do_train:
        trainer.save_model(_internal_call=True)
        trainer.create_model_card(dataset=data)
        if args.push_to_hub:
            trainer.push_to_hub(dataset=data)
        if trainer.is_world_process_zero():
            Path(args.output_dir, _UNFINISHED).unlink()
    if args.do_predict and trainer.is_world_process_zero():
        beams = (
            {"num_beams": script.num_beams} if script.num_beams and trainer.model.config.model_type != "cmlm" else {}
        )
        sources = [source for source, _ in script.prefixed(corpus.test[: script.max_predict_samples])]
        lines = translator_of(trainer.model, trainer.processing_class, **beams).translate(sources)
        Path(args.output_dir, "generated_predictions.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _flags_in_file(parser: Any) -> list[str]:
    """As flags, so that they are converted and checked as flags are."""
    finder = HfArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--config", type=Path)
    if not (path := finder.parse_known_args()[0].config):
        return []
    known = [
        name for name in dict.fromkeys(action.dest for action in parser._actions) if name not in ("help", "config")
    ]
    flags = []
    for name, setting in read_settings(path, known).items():
        listed = isinstance(setting.node, yaml.SequenceNode)
        flags += [f"--{name}", *setting.values()] if listed else [f"--{name}={setting.value()}"]
    return flags
