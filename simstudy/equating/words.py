"""A method in words: a clause for each setting, so that one which varies can be told apart."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

type Clauses = dict[str, str]
"""Noun phrases, each under the dotted key of its setting. The title is under "method"."""

type Layout = Mapping[str, tuple[str, ...]]
"""The variables of each of a design's groups."""

LINKS = {"chained": "a chained link", "poststratified": "a post-stratified link"}
AFTER_SELECTION = "after selection"  # the key of the clause that is one of the next two
DEGREES_AS_GIVEN = "the chosen degrees taken as given in the standard errors"
LARGEST_CANDIDATE = "the standard errors taken from the largest candidate model"

_ADJECTIVES = {LINKS["chained"]: "chained", LINKS["poststratified"]: "post-stratified"}


class Words(NamedTuple):
    clauses: Clauses  # for the settings that have an effect in the design
    procedures: list[str]  # sentences that a paper gives once, however many methods have them


def series(parts: Iterable[str], conjunction: str = "and") -> str:
    """As in "a, b and c"."""
    *others, last = parts
    if not others:
        return last
    return f"{', '.join(others)} {conjunction} {last}"


def in_words(clauses: Clauses) -> str:
    """As in "chained kernel equating with the Gaussian kernel and ...", or with no title a list."""
    rest = dict(clauses)
    title = rest.pop("method", "")
    if "equating" in title and rest.get("link") in _ADJECTIVES:
        title = f"{_ADJECTIVES[rest.pop('link')]} {title}"

    of_model = [key for key in rest if key.startswith("presmooth.") and "covariance" not in key]
    if of_model:
        details = [rest[key] for key in of_model]
        if model := rest.pop("presmooth", ""):
            rest[of_model[0]] = f"{model} ({'; '.join(details)})"
        else:
            rest[of_model[0]] = f"{series(details)} in the presmoothing"
        for key in of_model[1:]:
            del rest[key]

    if not rest:
        return title
    if not title:
        return series(rest.values())
    return f"{title} with {series(rest.values())}"
