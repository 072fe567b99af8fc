"""Make a Marian model robust, or train a Secoco model from scratch. Copy this file and change it.

    python trainers/train_secoco.py --model_name_or_path Helsinki-NLP/opus-mt-en-de --train_file pairs.jsonl \
        --source_lang en --target_lang de --noise mixed --do_train --do_eval --output_dir my-model
"""

from transformers import set_seed

from hf_nat import NATTrainer
from hf_nat.workflows import scripts
from hf_nat.workflows.new_model import model_to_train


def main() -> None:
    # From scratch, raise the learning rate to about 1e-3.
    with scripts.script_arguments(learning_rate=1e-4, warmup_steps=0.04, decay_share=0.9) as (script, args):
        set_seed(args.seed)
        corpus = script.read_corpus(args.do_predict)
        tokenizer = script.tokenizer(corpus)
        model = model_to_train("secoco", script.model_name_or_path, script.size, tokenizer, corpus)

        # The trainer draws fresh noise each epoch, and calibrates the edit heads on the validation set at the end.
        trainer = NATTrainer(model, args, processing_class=tokenizer, **script.data_sets(corpus, tokenizer, model))
        if args.do_train:
            scripts.train(trainer, script, corpus)
        scripts.finish(trainer, script, corpus)


if __name__ == "__main__":
    main()
