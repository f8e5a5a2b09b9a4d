"""Whether the defaults' conclusions hold, on simulated studies that have the flaws of real ones."""
