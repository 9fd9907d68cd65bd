"""Texts as words, and words as tf-idf."""
