# Base: as many further updates as the other systems get, on clean text.
# Add --init-from with the model of multi30k-marian.yaml.
source_lang: en
target_lang: de
model: marian
noise: none
