"""From a row of parameters for each trial to a log-likelihood and its gradient."""
