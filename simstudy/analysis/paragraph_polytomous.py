"""The sentence of the methods paragraph on the items that have more than two categories."""

from collections import Counter, defaultdict

from simstudy.analysis.paragraph_settings import TESTS, Described
from simstudy.analysis.wording import counted, listed

_MODELS = {"gpcm": "generalized partial credit", "grm": "graded response"}


def has_binary_items(condition: Described, test: str) -> bool:
    return 2 in (condition.value(f"{test}.categories") or [2])


def polytomous_items(condition: Described) -> str:
    """As in "X and Y had 5 graded response items with 4 categories"; empty if there are none."""
    tests = defaultdict(list)
    for test in condition.tests:
        if kinds := _kinds(condition, test):
            tests[kinds].append(TESTS[test])
    sentence = "; ".join(f"{listed(names)} had {kinds}" for kinds, names in tests.items())
    if sentence and condition.is_internal:
        return f"{sentence} (leaving the anchor's items out of X and Y)"
    return sentence


def _kinds(condition: Described, test: str) -> str:
    categories = condition.value(f"{test}.categories")
    if not categories:
        return ""
    models = condition.value(f"{test}.model")
    if isinstance(models, str):
        models = [models] * len(categories)
    kinds = Counter(pair for pair in zip(models, categories, strict=True) if pair[1] > 2)
    return listed(
        f"{counted(times, f'{_MODELS[model]} item')} with {count} categories"
        for (model, count), times in sorted(kinds.items())
    )
