"""An item response model's part in the methods paragraph."""

from simstudy.equating.words import Clauses
lazy from simstudy.equating.presmooth.irt import Irt

_IN_PRINT = {
    "rasch": "Rasch",
    "2pl": "2PL",
    "3pl": "3PL",
    "gpcm": "generalized partial credit",
    "grm": "graded response",
    "stocking-lord": "Stocking-Lord",
    "haebara": "Haebara",
}
_ESTIMATION = "by marginal maximum likelihood (with priors, by the posterior mode)"
_NODES = "61 equally spaced quadrature nodes from -6 to 6, and on more for over 60 score points"
_PROCEDURES = {
    "separate": f"Item response models were fitted to each group separately {_ESTIMATION}, with "
    f"standard normal abilities on {_NODES}",
    "concurrent": f"Concurrent calibration fitted both groups at once {_ESTIMATION}, with common "
    "anchor items, standard normal abilities in P, and a free mean and variance in Q; each group's "
    f"standardised abilities lay on {_NODES}",
    "fixed-anchor": "Fixed-anchor calibration fitted P with standard normal abilities "
    f"{_ESTIMATION}, and then Q with a free mean and variance and the anchor items held at P's "
    "estimates, whose error was carried on; each group's standardised abilities lay on "
    f"{_NODES}",
}


def clauses(irt: Irt, link: str | None) -> Clauses:
    clauses = {"presmooth": f"{_IN_PRINT[irt.model]} presmoothing"}
    if irt.polytomous:
        clauses["presmooth.polytomous"] = (
            f"the {_IN_PRINT[irt.polytomous]} model for polytomous items"
        )
    if irt.guessing:
        clauses["presmooth.guessing"] = f"guessing fixed at {irt.guessing:.10g}"
    clauses |= _priors(irt) or {"presmooth.priors": "no priors"}
    if irt.calibration != "separate":
        clauses["presmooth.calibration"] = f"{irt.calibration} calibration"
    elif link == "poststratified":
        clauses |= _linking(irt)
    return clauses


def procedures(calibration: str) -> list[str]:
    return [_PROCEDURES[calibration]]


def _priors(irt: Irt) -> Clauses:
    specification = irt.specification
    priors = {
        "slope_prior": ("slopes", specification.slope_prior),
        "intercept_prior": ("intercepts", specification.intercept_prior),
        "guessing_prior": ("the logit of guessing", specification.guessing_prior),
    }
    clauses = {}
    for name, (parameters, prior) in priors.items():
        if prior:
            moments = f"mean {prior[0]:.10g} and SD {prior[1]:.10g}"
            clauses[f"presmooth.{name}"] = f"a normal prior on {parameters} with {moments}"
    return clauses


def _linking(irt: Irt) -> Clauses:
    linking = _IN_PRINT.get(irt.scale_linking, irt.scale_linking)
    clauses = {"presmooth.scale_linking": f"{linking} linking"}
    if irt.scale_linking.startswith("mean"):
        return clauses
    match irt.linking_grid:
        case "abilities":
            clauses["presmooth.linking_grid"] = "curves compared on the quadrature nodes"
        case [lowest, highest, points]:
            grid = f"{points} equally weighted abilities from {lowest:.10g} to {highest:.10g}"
            clauses["presmooth.linking_grid"] = f"curves compared at {grid}"
    if irt.symmetric_linking:
        clauses["presmooth.symmetric_linking"] = "a symmetric criterion"
    return clauses
