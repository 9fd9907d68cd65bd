"""This package divides texts into words, and weights the words by tf-idf."""
