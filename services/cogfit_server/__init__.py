"""Starts the service's parts, one by one or together as the embedded stack, and administers its database."""
