# The Secoco paper on WMT14. For its Chinese tasks, override --data with your WMT20 or CCMT files, the languages, and
# --noise with dialogue or speech.
data: wmt14
source_lang: en
target_lang: de
model: secoco
size: base
vocab_size: 30000
separate_vocabularies: true
noise: wmt
max_tokens: 4000  # 32,000 in an update on eight GPUs; on fewer, raise gradient_accumulation_steps
# The paper does not give the rest. These are usual for Transformer-base.
optimizer: adamw
schedule: inverse_sqrt
steps: 100000
warmup_steps: 4000
learning_rate: 7e-4
dropout: 0.1
keep_best: 5
