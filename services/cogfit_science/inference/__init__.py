"""The methods that turn a design and its trials into estimates."""
