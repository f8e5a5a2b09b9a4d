"""Mixed models, in which each participant has their own intercept and effects."""
