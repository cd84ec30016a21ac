"""Mean ASEE over Monte Carlo SE, for every design and method, with 2000 examinees a group.

python analysis/validate_standard_errors.py [REPLICATIONS]
"""

import sys

import pandas as pd

import simstudy as ss

MASS = 0.005  # the least probability of a score that counts
STUDY = {
    "seed": 11,
    "n": 2000,
    "items": {"count": 24, "model": "2pl"},
    "y": {"items": 26, "shift": 0.2},
}
METHODS = {
    "kernel": {},
    "kernel, sandwich": {"presmooth": {"covariance": "sandwich"}},
    "kernel, unsmoothed": {"presmooth": "none"},
    "kernel, degrees by BIC": {"presmooth": {"select": "bic"}},
    **{f"kernel, {model}": {"presmooth": model} for model in ("rasch", "2pl", "3pl")},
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


def studies():
    """Each column of the table, with its settings."""
    for design in ("eg", "sg", "cb"):
        yield design, {"design": design, "methods": METHODS}
    for link in ("chained", "poststratified"):
        methods = {name: settings | {"link": link} for name, settings in METHODS.items()}
        methods |= {"tucker": {}, "levine": {}} if link == "poststratified" else {}
        for place in ("external", "internal"):
            anchor = {"items": 10, "internal": place == "internal"}
            neat = {"design": "neat", "anchor": anchor, "q": {"mean": 0.25}}
            yield f"{link}-{place}", neat | {"methods": methods}


def main(replications: int) -> None:
    parts = []
    for name, settings in studies():
        scenario = STUDY | settings | {"name": name, "replications": replications}
        summary = ss.run(scenario, f"runs/validation-{replications}/{name}").summary()
        parts.append(summary.query(f"probability >= {MASS} and mcse > 1e-9").assign(design=name))
    rows = pd.concat(parts)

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
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
