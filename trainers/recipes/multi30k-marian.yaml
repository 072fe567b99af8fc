# The autoregressive baseline and teacher on Multi30k. The five multi30k-robust recipes start from it.
source_lang: en
target_lang: de
model: marian
