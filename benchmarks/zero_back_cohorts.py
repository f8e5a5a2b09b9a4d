"""How well each method recovers simulated zero-back people, like the model and unlike it.

python -m benchmarks.zero_back_cohorts
"""

from tests.support.zero_back_cohorts import DIFFERENCES, MODEL, averaged


def main() -> None:
    def show(label: str, scores: dict[str, float]) -> None:
        print(f"{label}\n  " + ", ".join(f"{name} {value:.3f}" for name, value in scores.items()), flush=True)

    print("Means over ten cohorts of 142 people, with 80 trials each and nobody excluded")
    for method in ("map", "ml", "rmse_powell"):
        show(method, averaged(10, {}, model=MODEL, method={"name": method}))
    show("rice_stocco_2021", averaged(10, {}, preset="rice_stocco_2021"))
    for label, people in DIFFERENCES.items():
        show(f"map, {label}", averaged(10, people, model=MODEL))
    exact = {"base_level": "exact"}
    show("map, exact base level", averaged(10, exact, model=MODEL | exact))
    freed = MODEL | {"parameters": {"s": {"free": True}, "t_shift": {"free": True}}}
    show("map with s and t_shift free, all three", averaged(10, DIFFERENCES["all three"], model=freed))


if __name__ == "__main__":
    main()
