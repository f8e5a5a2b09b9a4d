"""The names that a lab's own model is written with. docs/adding_a_model.md describes them."""

from cogfit_science.design.parameters import Parameter
from cogfit_science.models.plain import plain_model
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.priors import Distribution, Prior
from cogfit_science.reporting.references import Reference

__all__ = ["Distribution", "Floats", "Ints", "Parameter", "Prior", "Reference", "plain_model"]
