"""What a search hands back: formulas and laws with their errors, units and verdicts."""
