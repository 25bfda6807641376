"""The searches for formulas and laws."""
