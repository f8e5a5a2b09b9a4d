"""Random intercepts of items, crossed with people. The other symbols are those of `kernel`.

    w_j ~ Normal(0, tau^2),        tau ~ HalfNormal(s)

Each `(1 | item)` in a formula has its own tau, and w_j is added to the parameter's linked value wherever the item is j.
The likelihood cannot tell the items' mean from the intercept, nor their trend from a term such as a word's frequency,
which is a property of the item. So the sampler lets the means absorb that part of w:

    c = Q'w,        w' = w - Q c,        mu' = mu + A c,        u_i' = u_i + E_i A c

    Q    orthonormal columns that span the combinations of terms which are constant within every item
    A    the means that give each of those columns

The likelihood sees only u' and w', and the people's distribution keeps its form in u' and mu'. So `kernel` works on
those as they are, except that its priors on the means are of mu' - A c. The change has a Jacobian of 1.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.design.design_matrix import item_name
from cogfit_science.inference.bayes.population import ItemTerm, Population
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats, Ints

_ROUNDING = 1e-10


class ItemValues(NamedTuple):
    """Each array may also be by draw."""

    effects: Floats
    """w."""
    sds: Floats
    """tau."""


class ItemEffects:
    """The items of a study. Its arrays of values have every w, and then every tau."""

    def __init__(self, population: Population, people: People) -> None:
        from scipy.linalg import block_diag

        self.terms, self.labels, spans, absorbers = population.item_terms, list[tuple[ItemTerm, str]](), [], []
        for term in self.terms:
            levels, span, absorber = _confounded(term, population, people)
            self.labels += [(term, level) for level in levels]
            spans.append(span)
            absorbers.append(absorber)
        self.names = [item_name(term.parameter.name, term.variable, level) for term, level in self.labels]
        self.count = len(self.names)
        self.span: Floats = block_diag(np.zeros((0, 0)), *spans)
        """Q."""
        self.absorber: Floats = np.hstack([np.zeros((len(population.terms), 0)), *absorbers])
        """A."""
        self.term_of_item: Ints = np.arange(len(spans)).repeat([len(span) for span in spans])
        self.term_of_column: Ints = np.arange(len(spans)).repeat([span.shape[1] for span in spans])

    def split(self, values: Floats) -> ItemValues:
        return ItemValues(values[..., : self.count], values[..., self.count :])

    def absorbed(self, values: Floats) -> Floats:
        """Returns A c."""
        return values[..., : self.count] @ self.span @ self.absorber.T

    def residuals(self, effects: Floats) -> Floats:
        """Returns w'."""
        return effects - effects @ self.span @ self.span.T


def _confounded(term: ItemTerm, population: Population, people: People) -> tuple[list[str], Floats, Floats]:
    """Returns a term's items, and its Q and A."""
    labels, rows = [], []
    for design in dict.fromkeys(person.design for person in people.each):
        (matrix,) = (matrix for matrix in design.matrices if matrix.parameter.name == term.parameter.name)
        levels, codes = matrix.items[term.variable]
        labels.append(np.array(levels)[codes])
        rows.append(population.columns(design, matrix))
    seen, firsts, item_of = np.unique(np.concatenate(labels), return_index=True, return_inverse=True)
    columns, place = np.vstack(rows), {level: k for k, level in enumerate(seen.tolist())}
    levels = [level for level in term.matrix.items[term.variable].levels if level in place]
    within_items = columns - columns[firsts][item_of]
    variances, directions = np.linalg.eigh(within_items.T @ within_items / len(columns))
    constant = directions[:, variances < _ROUNDING]
    span, sizes, turn = np.linalg.svd(columns[firsts[[place[k] for k in levels]]] @ constant, full_matrices=False)
    is_felt = sizes**2 > _ROUNDING * len(levels)
    return levels, span[:, is_felt], constant @ turn[is_felt].T / sizes[is_felt]
