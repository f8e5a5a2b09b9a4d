"""The racing diffusion model."""
