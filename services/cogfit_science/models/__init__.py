"""The cognitive models, each in a folder with its parameters, kernel, trial format and figures."""
