"""Formulas as trees: operators, parsing, algebra, dimensional soundness and printing."""
