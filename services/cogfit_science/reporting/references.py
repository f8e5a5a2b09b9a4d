"""The literature that reports cite."""

import re
from typing import NamedTuple


class Reference(NamedTuple):
    short: str
    """The citation in the text, such as `Anderson, 2007`."""
    full: str
    """The entry in the list of references."""


ACT_R = Reference(
    "Anderson, 2007",
    "Anderson, J. R. (2007). How can the human mind occur in the physical universe? Oxford University Press.",
)
SEQUENTIAL = Reference(
    "Besag & Clifford, 1991",
    "Besag, J., & Clifford, P. (1991). Sequential Monte Carlo p-values. Biometrika, 78(2), 301-304.",
)
LBA = Reference(
    "Brown & Heathcote, 2008",
    "Brown, S. D., & Heathcote, A. (2008). The simplest complete model of choice response time: Linear ballistic "
    "accumulation. Cognitive Psychology, 57(3), 153-178.",
)
DELTA_RULE = Reference(
    "Pedersen et al., 2017",
    "Pedersen, M. L., Frank, M. J., & Biele, G. (2017). The drift diffusion model as the choice rule in reinforcement "
    "learning. Psychonomic Bulletin & Review, 24(4), 1234-1251.",
)
SLIMSTAMPEN = Reference(
    "Sense et al., 2016",
    "Sense, F., Behrens, F., Meijer, R. R., & van Rijn, H. (2016). An individual's rate of forgetting is stable over "
    "time but differs across materials. Topics in Cognitive Science, 8(1), 305-321.",
)
LNR = Reference(
    "Heathcote & Love, 2012",
    "Heathcote, A., & Love, J. (2012). Linear deterministic accumulator models of simple choice. Frontiers in "
    "Psychology, 3, 292.",
)
GUIDED_HMC = Reference(
    "Horowitz, 1991",
    "Horowitz, A. M. (1991). A generalized guided Monte Carlo algorithm. Physics Letters B, 268(2), 247-252.",
)
LKJ = Reference(
    "Lewandowski et al., 2009",
    "Lewandowski, D., Kurowicka, D., & Joe, H. (2009). Generating random correlation matrices based on vines and "
    "extended onion method. Journal of Multivariate Analysis, 100(9), 1989-2001.",
)
PSIS = Reference(
    "Vehtari et al., 2017",
    "Vehtari, A., Gelman, A., & Gabry, J. (2017). Practical Bayesian model evaluation using leave-one-out "
    "cross-validation and WAIC. Statistics and Computing, 27(5), 1413-1432.",
)
LEDOIT_WOLF = Reference(
    "Ledoit & Wolf, 2004",
    "Ledoit, O., & Wolf, M. (2004). A well-conditioned estimator for large-dimensional covariance matrices. Journal "
    "of Multivariate Analysis, 88(2), 365-411.",
)
SPACING = Reference(
    "Pavlik & Anderson, 2005",
    "Pavlik, P. I., & Anderson, J. R. (2005). Practice and forgetting effects on vocabulary memory: An "
    "activation-based model of the spacing effect. Cognitive Science, 29(4), 559-586.",
)
HYBRID = Reference(
    "Petrov, 2006",
    "Petrov, A. A. (2006). Computationally efficient approximation of the base-level learning equation in ACT-R. "
    "Proceedings of the Seventh International Conference on Cognitive Modeling, 391-392.",
)
POWER = Reference(
    "Power et al., 2011",
    "Power, J. D., et al. (2011). Functional network organization of the human brain. Neuron, 72(4), 665-678.",
)
DDM = Reference(
    "Ratcliff & McKoon, 2008",
    "Ratcliff, R., & McKoon, G. (2008). The diffusion decision model: Theory and data for two-choice decision tasks. "
    "Neural Computation, 20(4), 873-922.",
)
RICE = Reference(
    "Rice & Stocco, 2021",
    "Rice, P., & Stocco, A. (2021). Estimating individual differences in working memory through ACT-R modeling and "
    "resting state connectivity. Proceedings of the International Conference on Cognitive Modeling.",
)
SATTERTHWAITE = Reference(
    "Satterthwaite, 1946",
    "Satterthwaite, F. E. (1946). An approximate distribution of estimates of variance components. Biometrics "
    "Bulletin, 2(6), 110-114.",
)
LASSO = Reference(
    "Tibshirani, 1996",
    "Tibshirani, R. (1996). Regression shrinkage and selection via the lasso. Journal of the Royal Statistical "
    "Society, Series B, 58(1), 267-288.",
)
RDM = Reference(
    "Tillman et al., 2020",
    "Tillman, G., Van Zandt, T., & Logan, G. D. (2020). Sequential sampling models without random between-trial "
    "variability: The racing diffusion model of speeded decision making. Psychonomic Bulletin & Review, 27(5), "
    "911-936.",
)
RIDGE = Reference(
    "Hoerl & Kennard, 1970",
    "Hoerl, A. E., & Kennard, R. W. (1970). Ridge regression: Biased estimation for nonorthogonal problems. "
    "Technometrics, 12(1), 55-67.",
)
ELASTIC_NET = Reference(
    "Zou & Hastie, 2005",
    "Zou, H., & Hastie, T. (2005). Regularization and variable selection via the elastic net. Journal of the Royal "
    "Statistical Society, Series B, 67(2), 301-320.",
)
CPM = Reference(
    "Shen et al., 2017",
    "Shen, X., et al. (2017). Using connectome-based predictive modeling to predict individual behavior from brain "
    "connectivity. Nature Protocols, 12(3), 506-518.",
)
HAUFE = Reference(
    "Haufe et al., 2014",
    "Haufe, S., et al. (2014). On the interpretation of weight vectors of linear models in multivariate "
    "neuroimaging. NeuroImage, 87, 96-110.",
)
TANGENT = Reference(
    "Dadi et al., 2019",
    "Dadi, K., et al. (2019). Benchmarking functional connectome-based predictive models for resting-state fMRI. "
    "NeuroImage, 192, 115-134.",
)
VAN_DER_VELDE = Reference(
    "van der Velde et al., 2021",
    "van der Velde, M., Sense, F., Borst, J., & van Rijn, H. (2021). Capturing dynamic performance in a cognitive "
    "model: Estimating ACT-R memory parameters with the linear ballistic accumulator. Proceedings of the "
    "International Conference on Cognitive Modeling.",
)


_cited: set[Reference] = set()
"""All that `cite` has been given, which includes the sources of models from other packages."""


def cite(*references: Reference) -> str:
    _cited.update(references)
    return f"({'; '.join(sorted((reference.short for reference in references), key=str.casefold))})"


def cited_in(text: str) -> list[str]:
    """Returns the full reference of each citation that `cite` wrote into the text."""
    present = (source.full for source in _cited if re.search(rf"(\(|; ){re.escape(source.short)}[;)]", text))
    return sorted(present, key=str.casefold)
