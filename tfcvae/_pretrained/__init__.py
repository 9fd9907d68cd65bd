"""This package holds the pretrained models that read inputs: backbones and sentence models."""
