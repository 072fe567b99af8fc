# The fastest autoregressive peer of benchmarks/speed.py: one decoder layer, on distilled data.
# Add --init-from and --teacher with the model of multi30k-marian.yaml, and --monolingual with more English captions.
source_lang: en
target_lang: de
model: marian
decoder_layers: 1
steps: 1000
learning_rate: 3e-3
max_tokens: 2400
dropout: 0
copy_share: 0
vocabulary_sample: 1000
keep_best: 0
