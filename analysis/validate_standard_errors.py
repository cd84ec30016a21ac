"""Mean ASEE over Monte Carlo SE, for every design and method, with 2000 examinees a group.

python analysis/validate_standard_errors.py [REPLICATIONS [DESIGN...]]
"""

import sys

import pandas as pd

import simstudy as ss

MASS = 0.005  # the least probability of a score that counts
STUDY = {"seed": 11, "n": 2000, "y": {"items": 26, "shift": 0.2}}
OBSERVED_SCORE = {
    "kernel": {},
    "kernel, sandwich": {"presmooth": {"covariance": "sandwich"}},
    "kernel, unsmoothed": {"presmooth": "none"},
    "kernel, degrees by BIC": {"presmooth": {"select": "bic"}},
    **{f"kernel, {shape}": {"kernel": shape} for shape in ("logistic", "uniform")},
    **{
        f"kernel, {rule}": {"bandwidth": rule}
        for rule in ("pen1+pen2", "silverman", "double-smoothing", "leave-one-out")
    },
    "cef": {},
    "equipercentile": {},
    "equipercentile, sandwich": {
        "method": "equipercentile",
        "presmooth": {"covariance": "sandwich"},
    },
    "equipercentile, unsmoothed": {"method": "equipercentile", "presmooth": "none"},
    "linear": {},
    "mean": {},
    "circle-arc": {},
}
METHODS = {  # by the model that generates their data
    "2pl": OBSERVED_SCORE | {"kernel, 2pl": {"presmooth": "2pl"}},
    "rasch": {"kernel, rasch": {"presmooth": "rasch"}},
    "3pl": {
        "kernel, 3pl": {"presmooth": "3pl"},
        "kernel, 3pl sandwich": {"presmooth": {"model": "3pl", "covariance": "sandwich"}},
    },
}
DESIGNS = {design: ({"design": design}, None) for design in ("eg", "sg", "cb")} | {
    f"{link}-{place}": (
        {
            "design": "neat",
            "anchor": {"items": 10, "internal": place == "internal"},
            "q": {"mean": 0.25},
        },
        link,
    )
    for link in ("chained", "poststratified")
    for place in ("external", "internal")
}


def summary(design: str, model: str, replications: int) -> pd.DataFrame:
    settings, link = DESIGNS[design]
    methods = {name: method | {"link": link} for name, method in METHODS[model].items()}
    if link == "poststratified" and model == "2pl":
        methods |= {"tucker": {}, "levine": {}}
    name, items = f"{design}-{model}", {"count": 24, "model": model}
    scenario = ss.Scenario(
        STUDY | settings, name=name, items=items, methods=methods, replications=replications
    )
    rows = ss.run(scenario, f"runs/validation-{replications}/{name}").summary()
    return rows.query(f"probability >= {MASS} and mcse > 1e-9").assign(design=design)


def main(replications: int, designs: list[str]) -> None:
    rows = pd.concat(
        summary(design, model, replications) for model in METHODS for design in designs
    )

    def spread(ratios):
        outside = (ratios - 1).abs().max() > 0.05
        return f"{ratios.min():.2f}-{ratios.max():.2f}" + " *" * int(outside)

    for measure in ("asee_ratio", "asee_mod_ratio"):
        present = rows.dropna(subset=measure)
        table = present.pivot_table(measure, "method", "design", spread, fill_value="", sort=False)
        print(f"\n{measure}: lowest and highest over scores; * is more than 5% from 1\n")
        for cells in (["", *table], ["---"] * (1 + table.shape[1]), *table.itertuples()):
            print(f"| {' | '.join(cells)} |")
    print(f"\nA ratio's simulation error is about {rows['asee_ratio_mc_error'].median():.3f}.")
    print(f"The fewest replications behind a ratio: {rows['replications'].min():,}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000, sys.argv[2:] or list(DESIGNS))
