"""Learning rules, which turn the history of a participant into a variable for formulas."""
