"""The default names of settings and of their levels. Between dollar signs is mathematics."""

import re

from simstudy.display.markup import marked
from simstudy.results.manifest import Level, level_text

_WHOLE_KEYS = {
    "n": "$N$",
    "p.n": r"$N_\mathrm{P}$",
    "q.n": r"$N_\mathrm{Q}$",
    "items.count": "Test length",
    "items.model": "Item model",
    "items.D": "$D$",
    "items.parameterisation": "Item parameters",
    "items.polytomous": "Polytomous items",
    "x.model": "Item model of X",
    "y.model": "Item model of Y",
    "anchor.model": "Item model of the anchor",
    "x.items": "Length of X",
    "y.items": "Length of Y",
    "anchor.items": "Anchor length",
    "anchor.internal": "Anchor",
    "ability.beta": "Beta shapes",
    "criterion_weight": "Weight of P in the criterion",
    "table.files": "Data",
    "table.counts": "Frequencies",
    "generator": "Random numbers",
}
_OWNERS = {"x": "X", "y": "Y", "anchor": "the anchor", "p": "P", "q": "Q"}
_MARGINS = {"x": "X", "y": "Y", "anchor_p": "the anchor in P", "anchor_q": "the anchor in Q"}
_SCORES_IN_GROUPS = _MARGINS | {
    "x_p": "X",
    "y_q": "Y",
    "x_xy": "X",
    "y_xy": "Y",
    "x_x_first": "X, taken first",
    "y_x_first": "Y, taken second",
    "x_y_first": "X, taken second",
    "y_y_first": "Y, taken first",
}
_LAST_PARTS = {
    "a": "Slopes",
    "b": "Difficulties",
    "c": "Guessing",
    "spacing": "Threshold spacing",
    "shift": "Difficulty shift",
    "spread": "Difficulty spread",
    "file": "Items",
    "mean": "Mean ability",
    "sd": "Ability SD",
    "skewness": "Ability skewness",
    "mixture": "Ability mixture",
    "beta": "Beta shapes",
    "presmooth": "Presmoothing",
    "model": "Presmoothing",
    "pen2_weight": "PEN2 weight",
    "degree_y": "Degree for Y",
    "degree_anchor": "Anchor degree",
    "min_degree": "Lowest degree",
    "cross": "Cross terms",
    "select": "Selection",
    "z": "$z$",
    "range_x": "Range of X",
    "range_y": "Range of Y",
    "range_anchor": "Range of the anchor",
    "x_column": "Column of X",
    "y_column": "Column of Y",
    "y_items": "Items of Y",
}

# By a setting's last part. These say what they are a level of, so can stand alone.
_MODELS: dict[Level, str] = {
    "rasch": "Rasch",
    "2pl": "2PL",
    "3pl": "3PL",
    "gpcm": "GPCM",
    "grm": "GRM",
}
_PRESMOOTHERS = _MODELS | {"none": "unsmoothed", "loglinear": "log-linear"}
_LEVELS: dict[str, dict[Level, str]] = {
    "design": {
        "eg": "equivalent groups",
        "sg": "single group",
        "cb": "counterbalanced",
        "neat": "NEAT",
    },
    "population": {
        "responses": "item responses",
        "irt-scores": "IRT scores",
        "beta-binomial": "beta-binomial",
        "table": "frequency tables",
    },
    "generator": {"numpy": "SFC64", "r": "Mersenne Twister"},
    "internal": {True: "internal anchor", False: "external anchor"},
    "parameterisation": {"difficulty": "difficulties", "intercept": "intercepts"},
    "model": _PRESMOOTHERS,
    "presmooth": _PRESMOOTHERS,
    "link": {"chained": "chained", "poststratified": "post-stratified", "default": "chained"},
    "kernel": {"gaussian": "Gaussian", "logistic": "logistic", "uniform": "uniform"},
    "bandwidth": {
        "pen1": "PEN1",
        "pen1+pen2": "PEN1 + PEN2",
        "silverman": "Silverman",
        "double-smoothing": "double smoothing",
        "leave-one-out": "leave-one-out",
        "linear": "linear bandwidth",
    },
    "select": {"aic": "AIC", "bic": "BIC", "default": "fixed degree"},
    "covariance": {
        "model": "model-based SE",
        "sandwich": "sandwich SE",
        "corrected": "corrected SE",
    },
    "scale_linking": {
        "stocking-lord": "Stocking-Lord",
        "haebara": "Haebara",
        "mean-mean": "mean-mean",
        "mean-sigma": "mean-sigma",
    },
    "calibration": {
        "separate": "separate",
        "concurrent": "concurrent",
        "fixed-anchor": "fixed anchor",
    },
    "symmetric_linking": {True: "symmetric", False: "one-directional"},
    "polytomous": _MODELS,
    "cross": {"full": "all cross terms", "[]": "no cross terms"},
    "method": {
        "kernel": "kernel",
        "cef": "CEF",
        "equipercentile": "equipercentile",
        "linear": "linear",
        "mean": "mean",
        "identity": "identity",
        "tucker": "Tucker",
        "levine": "Levine",
        "circle-arc": "circle-arc",
        "true-score": "true score",
    },
}
_PROPER_NAMES = (
    "Monte",
    "Rasch",
    "Gaussian",
    "Silverman",
    "Tucker",
    "Levine",
    "Mersenne",
    "Haebara",
    "Stocking",
)
_DISTRIBUTION = re.compile(r"(uniform|normal|lognormal|beta) \[(.*)\]")
_NUMBER = re.compile(r"-?[\d.]+")
_LISTS = re.compile(r"\[[\[\]\d\s.,e+-]*\]")
_BETWEEN_SETTINGS = re.compile(r", (?=[a-z_]+ )")


def setting_name(key: str) -> str:
    """The name of a setting of the data, or of a path within a method's table."""
    if key in _WHOLE_KEYS:
        return marked(_WHOLE_KEYS[key])
    *sections, last = key.split(".")
    if last in _LAST_PARTS:
        name = marked(_LAST_PARTS[last])
    else:
        name = capitalised(last.replace("_", " "))
    if sections and sections[0] in _OWNERS:
        return f"{name} of {_OWNERS[sections[0]]}"
    if sections == ["table", "presmooth"] or key == "table.presmooth":
        return f"{name} of the population"
    return name


def quantity_name(quantity: str) -> str:
    """A bandwidth's or a chosen degree's name. Any other quantity keeps its own."""
    kind, _, owner = quantity.partition("_")
    if kind == "h" and owner in _MARGINS:
        return f"Bandwidth of {_MARGINS[owner]}"
    if kind == "degree" and owner in _SCORES_IN_GROUPS:
        return f"Degree of {_SCORES_IN_GROUPS[owner]}"
    return quantity


def level_words(key: str, level: Level) -> str | None:
    """A built-in level in words that stand alone, and as they go in the middle of a sentence."""
    last = key.rpartition(".")[2]
    if level in _LEVELS.get(last, {}):
        return _LEVELS[last][level]
    if last == "presmooth" and isinstance(level, str) and "model " in level:
        settings = dict(part.split(" ", 1) for part in _BETWEEN_SETTINGS.split(level))
        model = setting_phrase("model", settings.pop("model"))
        return ", ".join([model, *(setting_phrase(*setting) for setting in settings.items())])
    return None


def value_text(level: Level) -> str:
    """Any other level: a number, a list, a distribution, or text as it is."""
    if isinstance(level, bool):
        return level_text(level)
    if isinstance(level, int):
        return str(level) if abs(level) < 10_000 else f"{level:,}"
    text = level_text(level)
    if _NUMBER.fullmatch(text):
        return text.removesuffix(".0")
    if distribution := _DISTRIBUTION.fullmatch(text):
        return f"{distribution[1]}({_without_zeros(distribution[2])})"
    if _LISTS.fullmatch(text):
        inner = _without_zeros(text[1:-1]).replace("[", "(").replace("]", ")")
        return inner if inner.startswith("(") else f"({inner})"
    return text


def setting_phrase(key: str, level: Level) -> str:
    """A level for the middle of a label, as in "Silverman" or "degree 6"."""
    return level_words(key, level) or f"{uncapitalised(setting_name(key))} {value_text(level)}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(name: str) -> str:
    """A name as it goes in the middle of a sentence. An abbreviation keeps its capitals."""
    first_word = name.split(" ")[0]
    if first_word[1:].islower() and first_word.rstrip(",") not in _PROPER_NAMES:
        return name[0].lower() + name[1:]
    return name


def _without_zeros(numbers: str) -> str:
    return re.sub(r"(?<=\d)\.0\b", "", numbers)
