"""What the Lasso's figures say of pure noise.

python -m benchmarks.null_lasso
"""

from tests.support.null_lasso import on_noise


def main() -> None:
    p, r2, used = on_noise(500, people=50, features=300)
    print("500 draws of 50 people and 300 features, with the default settings")
    print(f"p < 0.05 in {(p < 0.05).mean():.1%}; R squared {r2.mean():.3f} on average; {used.mean():.0f} permutations")


if __name__ == "__main__":
    main()
