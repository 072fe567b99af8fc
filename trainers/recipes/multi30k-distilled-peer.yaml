# An autoregressive student, as a peer for the one-pass one. benchmarks/speed.py also trains it with one decoder layer.
# Add --init-from with the model of multi30k-marian.yaml, and give the output of `hf-nat distill` as --data.
source_lang: en
target_lang: de
model: marian
steps: 1600
learning_rate: 3e-3
max_tokens: 2400
dropout: 0
copy_share: 0
vocabulary_sample: 1000
keep_best: 0
