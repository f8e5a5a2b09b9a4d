"""How often the intervals cover the truth, and how much contaminant trials move the estimates.

python -m benchmarks.calibration
"""

import numpy as np

from cogfit_science.design.settings import Setting
from cogfit_science.inference.optimise.method import OptimiseSpec
from tests.support.calibration import QUANTITIES, add_contaminants, coverage, deviations


def main() -> None:
    print("Coverage of 95% intervals in 1,000 people, in percent: profile (Wald)\n", *QUANTITIES)
    for method in (OptimiseSpec(name="map"), OptimiseSpec(name="ml")):
        for trials in (400, 100):
            for start_range in (0, 0.5, 0.9):
                shares = zip(*coverage(method, 1000, trials, start_range), strict=True)
                print(method.name, trials, start_range, *(f"{100 * a:.1f} ({100 * b:.0f})" for a, b in shares))
    print("Mean absolute error in 1,000 people of 400 trials\n", *QUANTITIES)
    for label, spoil, lapse in (
        ("clean", None, 0.01),
        ("contaminated", add_contaminants, 0.01),
        ("contaminated", add_contaminants, 0),
    ):
        error = deviations(OptimiseSpec(intervals=False), 1000, 400, 0, spoil, lapse=Setting(fixed=lapse))[0]
        print(f"{label}, lapse {lapse}:", *np.abs(error).mean(axis=0).round(3))


if __name__ == "__main__":
    main()
