"""What a model declares, and how its formulas lay it over a participant's trials."""
