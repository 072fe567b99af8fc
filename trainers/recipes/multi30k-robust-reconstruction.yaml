# Reconstruction: a second decoder restores the clean source in training, and is then dropped.
# Add --init-from with the model of multi30k-marian.yaml.
source_lang: en
target_lang: de
model: reconstruction
noise: mixed
learning_rate: 2e-3
