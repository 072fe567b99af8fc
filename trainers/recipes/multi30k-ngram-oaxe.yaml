# The ngram-OaXE paper's method on raw data: a CMLM from scratch, masked cross-entropy, and then ngram-OaXE.
# With --teacher auto it trains on distilled data instead.
source_lang: en
target_lang: de
model: cmlm
teacher: none
objective: cross_entropy
finetune_objective: ngram_oaxe
