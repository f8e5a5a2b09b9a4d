"""The Wiener process between two bounds, with variability between trials."""
