"""A methods paragraph, written from a run's scenario."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any

from simstudy.analysis.criteria import CRITERIA, criterion_caveat, has_anchor_tables
from simstudy.analysis.run import Run
from simstudy.results.manifest import ConditionRecord, level_text

_DESIGNS = {
    "eg": "an equivalent-groups",
    "sg": "a single-group",
    "cb": "a counterbalanced",
    "neat": "a non-equivalent groups with anchor test (NEAT)",
}
_POPULATIONS = {
    "responses": "item responses were generated from {}",
    "irt-scores": "scores were drawn from the exact distribution under {}",
    "beta-binomial": "scores were drawn from a beta-binomial model",
    "table": "scores were drawn from given frequency tables",
}
_METHODS = {
    "kernel": "kernel equating",
    "cef": "equating by continuous exponential families",
    "equipercentile": "percentile-rank equipercentile equating",
    "tucker": "Tucker linear equating",
    "levine": "Levine observed-score equating",
    "identity": "the identity function",
}
_MODELS = {"rasch": "Rasch", "2pl": "2PL", "3pl": "3PL"}
_COVARIANCES = {
    "model": "model-based",
    "sandwich": "sandwich",
    "corrected": "leverage-corrected sandwich",
}
_TESTS = {"x": "form X", "y": "form Y", "anchor": "the anchor"}
_ADJUSTMENTS = (("shift", "0", "raised by"), ("spread", "1", "spread by a factor of"))
_MOST_LISTED = 6
_MOST_REMARKS = 10
_LINKINGS = {"stocking-lord": "Stocking-Lord", "mean-mean": "mean-mean"}


def methods_paragraph(run: Run) -> str:
    conditions = run.manifest.conditions

    def each(fact: Callable[[ConditionRecord], Any]) -> str:
        return _either(fact(condition) for condition in conditions)

    levels = [f"{name} ({each(lambda c: level_text(c.levels[name]))})" for name in run.factors]  # noqa: B023
    grid = (
        f"{len(conditions)} conditions, which varied {_listed(levels, 'and')}"
        if levels
        else "one condition"
    )
    anchor = each(_anchor)
    methods = [f"{each(lambda c: _method(c, name))} (labelled {name})" for name in run.methods]  # noqa: B023
    slopes, difficulties, guessing = (each(partial(_parameter, letter=p)) for p in "abc")
    first, second = (each(partial(_abilities, group=group)) for group in "pq")
    replications = _either(f"{tally.planned:,}" for tally in run.tallies)
    left_out = "every method's" if run.complete_cases else "that method's"
    sentences = [
        f"The study had {grid}, with {replications} replications" + " in each" * bool(levels),
        f"It used {each(lambda c: _DESIGNS[c.settings['design']])} design with "
        f"{each(lambda c: ' and '.join(dict.fromkeys(f'{n:,}' for n in _sizes(c))))} "
        "examinees per group",
        f"Scores ran {each(lambda c: _range(c, 'x'))} on form X and "
        f"{each(lambda c: _range(c, 'y'))} on form Y{anchor and f', with {anchor}'}",
        each(lambda c: _POPULATIONS[c.settings["population"]].format(each(_model))),
        slopes
        and f"Item parameters were fixed across replications, with slopes {slopes}, "
        f"difficulties {difficulties}"
        + f", and guessing {guessing}" * (guessing != "0"),
        *_adjustments(each),
        first
        and f"Abilities were {first}"
        + f" in the first group and {second} in the second" * (second not in ("", first)),
        forms_apart(run),
        f"Every method was applied to the same samples: {'; '.join(methods)}",
        f"Bias, RMSE and the coverage of 95% intervals refer to {CRITERIA[run.criterion]}",
        _simulated_truths(run),
        criterion_caveat(run.manifest, run.criterion),
        f"A replication in which a method failed was left out of {left_out} measures, and was not "
        "redrawn",
    ]
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences if sentence)


def forms_apart(run: Run) -> str:
    """What there was to equate: between nearly parallel forms, doing nothing is hard to beat."""
    forms = run.forms()
    if forms.empty:
        return ""
    ends = dict.fromkeys(f"{gap:.2f}" for gap in (forms["mean_gap"].min(), forms["mean_gap"].max()))
    sentence = (
        f"The two forms were {' to '.join(ends)} score points apart, as the mean distance of the "
        "population's equipercentile function from the identity"
    )
    if has_anchor_tables(run.manifest):
        sentence += " (for tables with an anchor, the post-stratified function)"
    return sentence


def _simulated_truths(run: Run) -> str:
    specs = (spec for one in run.manifest.conditions for spec in one.methods.values())
    models = {spec["presmooth"]["model"] for spec in specs if ":" not in spec["method"]}
    if run.criterion != "own" or models.isdisjoint(_MODELS):
        return ""
    return (
        "Where an item response model did not fit the population, that value came from one fit to "
        "a large stratified sample"
    )


def remarks(run: Run) -> list[str]:
    """For the terminal: how to read the table of measures, and why any is wholly blank."""
    sentences = [forms_apart(run), criterion_caveat(run.manifest, run.criterion)]
    blanks = run.blanks()
    for (measures, reason), rows in blanks[blanks["scores"] == "all"].groupby(
        ["measures", "reason"], sort=False
    ):
        methods = _listed(list(dict.fromkeys(rows["method"])), "and")
        sentences.append(f"Blank for {methods} ({measures}): {reason}")
    if len(sentences) > _MOST_REMARKS:
        sentences[_MOST_REMARKS:] = ["The other blanks are explained in blanks.csv"]
    return [f"{sentence}." for sentence in sentences if sentence]


def _listed(parts: list[str], conjunction: str) -> str:
    return f"{', '.join(parts[:-1])} {conjunction} {parts[-1]}" if parts[1:] else "".join(parts)


def _either(texts: Iterable[str]) -> str:
    distinct = [text for text in dict.fromkeys(texts) if text]
    if len(distinct) > _MOST_LISTED:
        distinct[_MOST_LISTED - 1 :] = [f"one of {len(distinct) - _MOST_LISTED + 1} others"]
    return _listed(distinct, "or")


def _sizes(condition: ConditionRecord) -> list[int]:
    return [n for group in "pq" if (n := condition.settings[group]["n"])]


def _tests(condition: ConditionRecord) -> dict[str, dict[str, Any]]:
    return {name: condition.settings[name] for name in _TESTS if condition.settings[name]["items"]}


def _range(condition: ConditionRecord, variable: str) -> str:
    low, high, _ = condition.scales[variable]
    return f"from {low:g} to {high:g}"


def _anchor(condition: ConditionRecord) -> str:
    if "anchor" not in condition.scales:
        return ""
    kind = "internal" if condition.settings["anchor"]["internal"] else "external"
    return f"an {kind} anchor scored {_range(condition, 'anchor')}"


def _model(condition: ConditionRecord) -> str:
    tests, scaling = _tests(condition).values(), condition.settings["items"]["D"]
    model = "2PL" if any(not isinstance(test["a"], float) for test in tests) else "Rasch"
    return f"the {'3PL' if any(test['c'] for test in tests) else model} model (D = {scaling:g})"


def _parameter(condition: ConditionRecord, letter: str) -> str:
    def text(source: Any) -> str:
        if isinstance(source, dict):
            family, (first, second) = next(item for item in source.items() if item[1])
            return f"{family}({first:g}, {second:g})"
        return "as listed" if isinstance(source, list) else f"{source:g}"

    if condition.settings["population"] in ("table", "beta-binomial"):
        return ""
    by_test = {name: text(test[letter]) for name, test in _tests(condition).items()}
    if len(set(by_test.values())) == 1:
        return by_test["x"]
    return _listed([f"{source} for {_TESTS[name]}" for name, source in by_test.items()], "and")


def _adjustments(each: Callable[[Callable[[ConditionRecord], Any]], str]) -> list[str]:
    found = []
    for (test, name), (key, usual, verb) in product(_TESTS.items(), _ADJUSTMENTS):
        values = each(lambda c: test in _tests(c) and f"{c.settings[test][key]:g}")  # noqa: B023
        if values not in ("", usual):
            found.append(f"the difficulties of {name} were {verb} {values}")
    return found


def _abilities(condition: ConditionRecord, group: str) -> str:
    own = condition.settings[group]
    if own["beta"]:
        return "Beta({:g}, {:g}) as proportions correct".format(*own["beta"])
    if own["mean"] is None:
        return ""
    place = f"{own['mean']:g}, {own['sd']:g}"
    if own["mixture"]:
        return f"a mixture of normals (location and scale {place})"
    if own["skewness"]:
        return f"skewed (mean, SD and skewness {place}, {own['skewness']:g})"
    return f"N({place}\N{SUPERSCRIPT TWO})" if own["sd"] != 1 else f"N({place})"


def _method(condition: ConditionRecord, name: str) -> str:
    if (spec := condition.methods.get(name)) is None:
        return ""
    kind = spec["method"]
    if ":" in kind:
        return f"the method {kind}"
    text = _METHODS.get(kind, f"{kind} equating")
    if condition.settings["design"] == "neat" and kind not in ("tucker", "levine", "identity"):
        text = f"{'post-stratified' if spec['link'] == 'poststratified' else 'chained'} {text}"
    blends = spec["link"] == "poststratified" or kind in ("tucker", "levine")
    if blends or condition.settings["design"] == "cb":
        text += f" (weight {spec['weight']:g})"
    if kind == "cef":
        text += f" of degree {_degrees(spec)}"
    if kind == "kernel":
        rule = spec["bandwidth"]
        width = (
            f"the {rule.replace('pen', 'PEN').replace('sil', 'Sil')} bandwidth rule"
            if isinstance(rule, str)
            else f"the bandwidth {rule}"
        )
        text += f" with the {spec['kernel'].replace('gau', 'Gau')} kernel and {width}"
    smoothing = spec["presmooth"]
    if smoothing["model"] == "loglinear":
        chosen = f"chosen by {smoothing['select'].upper()} up to " if smoothing["select"] else ""
        text += f" after log-linear presmoothing of degree {chosen}{_degrees(smoothing)}"
    elif model := _MODELS.get(smoothing["model"]):
        text += f" after {model} presmoothing"
        if spec["link"] == "poststratified":
            text += f" and {_LINKINGS[smoothing.get('scale_linking', 'mean-mean')]} linking"
    return text + _standard_errors(spec)


def _standard_errors(spec: dict[str, Any]) -> str:
    smoothing = spec["presmooth"]
    if smoothing["model"] != "none":
        covariance = smoothing["covariance"]
    elif spec["method"] == "cef":
        covariance = "corrected" if spec.get("covariance") == "corrected" else "sandwich"
    else:
        return ""
    text = f", with {_COVARIANCES[covariance]} standard errors"
    if smoothing.get("select") and covariance == "model":
        return f"{text} that take the chosen degrees as given"
    if smoothing.get("select"):
        return f"{text} from the largest candidate"
    return text


def _degrees(spec: dict[str, Any]) -> str:
    special = {"Y": spec["degree_y"], "the anchor": spec["degree_anchor"]}
    others = [f"{degree} for {name}" for name, degree in special.items() if degree]
    return f"{spec['degree']}" + (f" ({', '.join(others)})" if others else "")
