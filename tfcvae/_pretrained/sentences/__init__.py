"""A sentence-transformers BERT in NumPy: its files, its tokenizer and its network."""
