"""The registry of methods."""

from cogfit_science.methods import optimise
from cogfit_science.methods.protocol import Method

METHODS: dict[str, Method] = {method.name: method for method in [optimise.MAP, optimise.ML]}
MethodSpec = optimise.OptimiseSpec
