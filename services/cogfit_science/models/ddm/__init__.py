"""The diffusion decision model."""
