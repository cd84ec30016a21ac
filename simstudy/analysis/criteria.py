"""The truths against which bias, RMSE and coverage can be measured, and which suits a run."""

from typing import Literal

from simstudy.results.manifest import Manifest

Criterion = Literal["common", "own", "identity", "true-score"]

CRITERIA = {
    "common": "the population equipercentile function",
    "own": "each method's own population value",
    "true-score": "the population true-score function",
    "identity": "the identity function",
}


def has_anchor_tables(manifest: Manifest) -> bool:
    """Whether any population is a table for each group, in which nobody takes both forms."""
    for condition in manifest.conditions:
        has_anchor = any(variable not in ("x", "y") for variable in condition.scales)
        if has_anchor and condition.settings["population"] == "table":
            return True
    return False


def usual_criterion(manifest: Manifest) -> Criterion:
    return "own" if has_anchor_tables(manifest) else "common"


def criterion_caveat(manifest: Manifest, criterion: Criterion) -> str:
    """A sentence, without its full stop, if the run's population has no one right answer."""
    if not has_anchor_tables(manifest) or criterion in ("identity", "true-score"):
        return ""
    cause = (
        "Two tables with an anchor do not say how either group would score on the other form, so "
        "they cannot show which link is right"
    )
    if criterion == "own":
        return f"{cause}; each method is therefore judged against its own population value"
    return f"{cause}; the common criterion is post-stratification's own answer, and favours it"
