"""Pretrained models that read the input: photos' backbones and sentence models."""
