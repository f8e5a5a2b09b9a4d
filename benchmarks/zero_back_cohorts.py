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
    for label, s, t_shift in (("free", {"free": True}, {"free": True}), ("fixed", {"fixed": 0.2}, {"fixed": 0})):
        model = MODEL | {"parameters": {"s": s, "t_shift": t_shift}}
        show(f"map with s and t_shift {label}, all three", averaged(10, DIFFERENCES["all three"], model=model))


if __name__ == "__main__":
    main()
