"""Train or fine-tune a CMLM. Copy this file and change it.

    python trainers/train_cmlm.py --dataset_name wmt/wmt14 --source_lang en --target_lang de --size base \
        --do_train --output_dir pretrained
    python trainers/train_cmlm.py --dataset_name wmt/wmt14 --source_lang en --target_lang de \
        --model_name_or_path pretrained --objective ngram_oaxe --do_train --do_eval --output_dir my-model
"""

from transformers import set_seed

from hf_nat import NATTrainer
from hf_nat.workflows import scripts
from hf_nat.workflows.new_model import model_to_train
from hf_nat.workflows.tuning import tune_decoding


def main() -> None:
    with scripts.script_arguments(warmup_steps=0.04, decay_share=0.6) as (script, args):
        set_seed(args.seed)
        corpus = script.read_corpus(args.do_predict)
        tokenizer = script.tokenizer(corpus)
        noisy = args.noise not in (None, "none")  # then the model gets Secoco's edit heads too
        shape = scripts.shape_for(args.objective, script.model_name_or_path)
        model = model_to_train("cmlm", script.model_name_or_path, script.size, tokenizer, corpus, noisy, shape)

        trainer = NATTrainer(model, args, processing_class=tokenizer, **script.data_sets(corpus, tokenizer, model))
        if args.do_train:
            scripts.train(trainer, script, corpus)
            validation = script.prefixed(corpus.validation[: script.max_eval_samples])
            tune_decoding(model, tokenizer, validation, trainer.train_dataset)
        scripts.finish(trainer, script, corpus)


if __name__ == "__main__":
    main()
