"""The sentences of the methods paragraph on the criterion, the failures and the software."""

from collections import Counter, defaultdict

from simstudy.analysis.criteria import CRITERIA, criterion_caveat
from simstudy.analysis.paragraph_conditions import Conditions
from simstudy.analysis.paragraph_settings import Described
from simstudy.analysis.remarks import forms_apart
from simstudy.analysis.run import Run
from simstudy.analysis.wording import IN_THE_MANIFEST, counted, listed, percent, quoted, span
from simstudy.common.status import Status
from simstudy.results.progress import Tally

_DEFINITIONS = {
    "true-score": ", which maps X's expected score at each ability to Y's",
    "common": ", which equates the exact score distributions of X and Y in the target population "
    "by percentile ranks",
    "own": ", which is the method applied to the expected frequencies at the condition's "
    "sample size",
    "identity": "",
}
_STATUSES = {
    Status.SLOPE_AT_BOUND: "an item's slope at its bound",
    Status.NEGATIVE_SLOPE: "a negative item slope",
    Status.BANDWIDTH_NOT_SMOOTH: "a bandwidth with no standard error",
    Status.NO_STANDARD_ERROR: "no standard error at some score",
    Status.NOT_MONOTONE: "equated scores that decreased somewhere",
    Status.ANCHOR_SCORE_MERGED: "an anchor score merged with its neighbour",
    Status.INTERCEPT_AT_BOUND: "an item's intercept at its bound",
    Status.CONSTANT_ITEM: "an item that everyone answered alike",
    Status.TOO_FEW_SCORES: "too few distinct scores",
    Status.NOT_CONVERGED: "a fit that did not converge",
    Status.QUADRATURE_FAILED: "a density too sharp to integrate",
    Status.EMPTY_ANCHOR_SCORE: "anchor scores that one group lacked",
    Status.UNDEFINED: "an undefined result",
    Status.EMPTY_CATEGORY: "an item category that nobody was in",
    Status.NO_TRUE_SCORE: "a true score that fell as ability rose",
    Status.ERROR: "an error in its code",
    Status.CRASHED: "a crash",
    Status.TIMED_OUT: "the time limit",
}
_LIBRARIES = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy"}
_ITEM_MODELS = ("rasch", "2pl", "3pl", "gpcm", "grm")


def analysis_sentences(run: Run, conditions: Conditions, described: list[Described]) -> list[str]:
    return [
        "X was equated to Y at every possible score",
        f"Bias, RMSE and the coverage of 95% intervals refer to {CRITERIA[run.criterion]}"
        + _DEFINITIONS[run.criterion],
        _simulated_truths(run),
        criterion_caveat(run.manifest, run.criterion),
        *_target_population(conditions, described),
        _moments(run),
        forms_apart(run),
        *_failures(run),
        *_random_numbers(conditions, described),
        _software(run),
    ]


def _simulated_truths(run: Run) -> str:
    if run.criterion != "own":
        return ""
    for condition in run.manifest.conditions:
        for record in condition.methods.values():
            presmoothing = record.get("presmooth")
            if isinstance(presmoothing, dict) and presmoothing.get("model") in _ITEM_MODELS:
                return (
                    "With item response presmoothing, that value came from the generating items if "
                    "the model included them and ability was normal, and otherwise from one fit to "
                    "a large stratified sample"
                )
    return ""


def _target_population(conditions: Conditions, described: list[Described]) -> list[str]:
    """It is worth a sentence only if some condition's groups differ."""
    if not any(map(_needs_a_weight, described)):
        return []
    statements = []
    for condition in described:
        weight = condition.words("criterion_weight", "weight", "a weight of {}")
        is_table = condition.population == "table"
        if len(condition.groups) == 1 or (is_table and condition.design == "eg"):
            statements.append("")
        elif is_table and condition.design == "cb":
            statements.append(f"the target population put {weight} on each form when taken first")
        else:
            statements.append(f"the target population was a mixture of P and Q, with {weight} on P")
    return conditions.sentences(statements, f"the target population varied, {IN_THE_MANIFEST}")


def _needs_a_weight(condition: Described) -> bool:
    if len(condition.groups) == 1:
        return False
    if condition.population == "table":
        return condition.design != "eg"
    p = condition.settings["p"]
    q = condition.settings["q"]
    return any(p[key] != q[key] for key in p if key != "n")


def _moments(run: Run) -> str:
    forms = run.forms()
    if forms.empty:
        return ""
    x = f"{span(forms['mean_x'])} ({span(forms['sd_x'])})"
    y = f"{span(forms['mean_y'])} ({span(forms['sd_y'])})"
    sentence = f"in the target population, the mean score (SD) was {x} on X and {y} on Y"
    if len(forms) < len(run.manifest.conditions):
        sentence += f", in the {counted(len(forms), 'condition')} for which it is known"
    return sentence


def _failures(run: Run) -> list[str]:
    by_method = defaultdict(list)
    for tally in run.tallies:
        if tally.done:
            by_method[quoted(run.labels.method(tally.method))].append(tally)
    failures = [_failed(label, tallies) for label, tallies in by_method.items()]
    caveats = [_caveats(label, tallies) for label, tallies in by_method.items()]
    if any(failures):
        left_out = "every method's" if run.complete_cases else "that method's"
        if not all(failures):
            failures.append("No other method failed")
        failures.append(
            f"A replication in which a method failed was left out of {left_out} measures, and was "
            "not redrawn"
        )
    elif by_method:
        failures.append("No method failed in any replication")
    if any(caveats):
        failures.append(f"Estimates with a caveat were kept: {'; '.join(filter(None, caveats))}")
    return failures


def _status_counts(tallies: list[Tally], has_estimate: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for tally in tallies:
        for label, replications in tally.statuses.items():
            status = Status.labelled(label)
            if status.has_estimate == has_estimate:
                counts[_STATUSES.get(status, label.replace("_", " "))] += len(replications)
    return counts


def _failed(label: str, tallies: list[Tally]) -> str:
    causes = _status_counts(tallies, has_estimate=False)
    if not causes:
        return ""
    done = sum(tally.done for tally in tallies)
    rate = percent(causes.total(), done)
    if len(tallies) > 1:
        worst = max(tallies, key=lambda tally: tally.failed / tally.done)
        rate += f", and {percent(worst.failed, worst.done)} in its worst condition"
    reasons = listed((cause for cause, _ in causes.most_common()), "or")
    replications = counted(done, "replication")
    return f"{label} failed in {causes.total():,} of {replications} ({rate}), because of {reasons}"


def _caveats(label: str, tallies: list[Tally]) -> str:
    caveats = _status_counts(tallies, has_estimate=True)
    if not caveats:
        return ""
    done = sum(tally.done for tally in tallies)
    parts = [f"{caveat} in {percent(count, done)}" for caveat, count in caveats.most_common()]
    return f"{label} had {listed(parts)} of its replications"


def _random_numbers(conditions: Conditions, described: list[Described]) -> list[str]:
    statements = []
    for condition in described:
        seed = condition.varied("seed", "seed") or f"the seed {condition.value('seed')}"
        if condition.value("generator") == "r":
            generator = "R's Mersenne Twister, started for each replication from its number plus"
        else:
            generator = "NumPy's SFC64 generator, with a stream for each replication derived from"
        statements.append(f"random numbers came from {generator} {seed}")
    sentences = conditions.sentences(statements, f"the seed varied, {IN_THE_MANIFEST}")
    if len(described) > 1:
        sentences.append(_independence(described))
    return sentences


def _independence(described: list[Described]) -> str:
    """Streams are keyed by the settings of the data, but R's by the seed alone."""
    generators = {condition.value("generator") for condition in described}
    if "r" in generators:
        return "With R's generator, conditions that had the same seed shared their random numbers"
    keys = {
        condition.record.stream_key or repr(condition.settings | {"criterion_weight": None})
        for condition in described
    }
    if len(keys) == len(described):
        return "The conditions had independent samples"
    if len(keys) == 1:
        return "All conditions had the same samples"
    return (
        "Conditions whose data had the same settings shared their samples, and the others had "
        "independent ones"
    )


def _software(run: Run) -> str:
    environments = run.manifest.environments
    if not environments:
        return "The study was run with simstudy"
    libraries = [
        f"{name} {listed(each[key] for each in environments)}"
        for key, name in _LIBRARIES.items()
        if all(key in each for each in environments)
    ]
    versions = listed(each["simstudy"] for each in environments)
    return f"The study was run with simstudy {versions} ({', '.join(libraries)})"
