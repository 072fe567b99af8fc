# Secoco: deletion and insertion heads. One model serves both of its modes.
# Add --init-from with the model of multi30k-marian.yaml.
source_lang: en
target_lang: de
model: secoco
noise: mixed
learning_rate: 2e-3
