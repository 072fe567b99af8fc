# Base+synthetic: noise in the sources, and no edit heads.
# Add --init-from with the model of multi30k-marian.yaml.
source_lang: en
target_lang: de
model: marian
noise: mixed
learning_rate: 2e-3
