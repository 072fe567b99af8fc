# The one-pass model on Multi30k. The defaults of `hf-nat train` were tuned here, so this only names the languages.
# Add --monolingual with more English captions.
source_lang: en
target_lang: de
model: cmlm
