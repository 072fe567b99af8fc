# The last run of the shipped CMLM, whose card has the others. It adds edit heads, and learns from a stronger teacher.
# Add --init-from with the model of multi30k-cmlm.yaml, and give the output of `hf-nat distill` as --data.
source_lang: en
target_lang: de
model: cmlm
noise: mixed
clean_share: 0.5
dropout: 0
max_tokens: 2400
steps: 1500
learning_rate: 2e-3
finetune_steps: 1100
finetune_learning_rate: 1e-3
