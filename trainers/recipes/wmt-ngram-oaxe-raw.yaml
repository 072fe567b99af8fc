# The ngram-OaXE paper on raw data.
# For its other directions, override the languages, and --data with wmt16 or wmt17.
data: wmt14
source_lang: en
target_lang: de
model: cmlm
teacher: none
copy_share: 0
finetune_objective: ngram_oaxe
size: base
vocab_size: 32000
optimizer: adamw
schedule: inverse_sqrt
max_tokens: 16000  # 128,000 in an update on eight GPUs; on fewer, raise gradient_accumulation_steps
steps: 300000
warmup_steps: 10000
learning_rate: 5e-4
keep_best: 5
dropout: 0.3  # not in the paper
finetune_epochs: 10  # not in the paper
finetune_learning_rate: 5e-5  # not in the paper
ngram_size: 2
margin: 0.15
