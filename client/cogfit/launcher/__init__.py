"""Starts the service's parts: one by one for a deployment, or together as the embedded stack."""
