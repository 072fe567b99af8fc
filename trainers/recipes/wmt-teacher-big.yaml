# The ngram-OaXE paper's teacher, Transformer-big. The paper gives only its size, so the rest is as for the student.
data: wmt14
source_lang: en
target_lang: de
model: marian
size: big
vocab_size: 32000
optimizer: adamw
schedule: inverse_sqrt
max_tokens: 16000  # 128,000 in an update on eight GPUs; on fewer, raise gradient_accumulation_steps
steps: 300000
warmup_steps: 10000
learning_rate: 5e-4
keep_best: 5
dropout: 0.3  # not in the paper
