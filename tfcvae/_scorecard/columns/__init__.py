"""Fit a card over columns: a penalised regression whose terms the evidence chooses."""
