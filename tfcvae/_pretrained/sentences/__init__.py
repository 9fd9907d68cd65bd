"""This package runs a sentence-transformers BERT in NumPy: its files, tokenizer and network."""
