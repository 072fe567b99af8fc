# Repair: a model from noisy sources to clean ones. Pipe its output into Base.
# Add --init-from with the model of multi30k-marian.yaml.
source_lang: en
target_lang: de
model: repair
noise: mixed
learning_rate: 2e-3
