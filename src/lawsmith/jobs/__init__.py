"""Whole jobs, from a Table to a result. The estimators and the command both call these."""
