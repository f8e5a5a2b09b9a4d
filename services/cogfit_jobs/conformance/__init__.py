"""The suite that every model must pass, whether it is built in or installed."""
