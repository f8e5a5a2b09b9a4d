"""The exact solver of the Lasso and the elastic net."""
