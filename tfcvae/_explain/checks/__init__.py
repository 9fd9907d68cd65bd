"""Measure whether explanations are true, each against a control."""
