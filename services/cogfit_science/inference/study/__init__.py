"""What `map` and `ml` learn from a whole study: the values of shared parameters, and the priors of pooled ones."""
