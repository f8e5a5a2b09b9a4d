"""Mixed models with a random intercept for each participant."""
