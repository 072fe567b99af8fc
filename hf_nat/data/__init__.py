"""Reading text, learning the vocabulary, and batching."""
