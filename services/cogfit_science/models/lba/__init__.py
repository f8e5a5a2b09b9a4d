"""The linear ballistic accumulator."""
