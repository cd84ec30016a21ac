"""The settings that say how one condition's data are generated.

Their names, nesting and defaults are stored in runs and key the random streams, so must not change.
"""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from simstudy.common.options import Options, Positive, Real, Share, Whole
from simstudy.equating.designs import DESIGNS
from simstudy.equating.presmooth import AnyPresmoother, LogLinear, Unsmoothed
from simstudy.scorefiles.layout import Layout

MAX_EXAMINEES = 1_000_000
MAX_ITEMS = 500  # and score points
MOST_CATEGORIES = 21
TESTS = ("x", "y", "anchor")

Examinees = Annotated[Whole, Field(ge=2, le=MAX_EXAMINEES)]
Length = Annotated[Whole, Field(ge=1, le=MAX_ITEMS)]
Categories = Annotated[Whole, Field(ge=2, le=MOST_CATEGORIES)]
Thresholds = Annotated[tuple[Real, ...], Field(min_length=1)]
Polytomous = Literal["gpcm", "grm"]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
Frequency = Annotated[Real, Field(ge=0)]
Moderate = Annotated[Real, Field(ge=-10, le=10)]
Spread = Annotated[Real, Field(gt=0, le=10)]
BetaShape = Annotated[Real, Field(ge=0.01, le=200)]

if TYPE_CHECKING:
    DesignName = str
else:
    DesignName = Literal[*DESIGNS]


class ParameterDistribution(Options):
    uniform: tuple[Real, Real] | None = None
    """[lowest, highest]"""
    normal: tuple[Real, Positive] | None = None
    """[mean, SD]"""
    lognormal: tuple[Moderate, Spread] | None = None
    """[mean, SD] of the logarithm"""
    beta: tuple[Positive, Positive] | None = None
    """[alpha, beta]"""

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("name exactly one of uniform, normal, lognormal and beta")
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise ValueError("a uniform distribution is [lowest, highest]")
        return self


Parameter = Real | tuple[Real, ...] | ParameterDistribution

# The defaults of settings that may be given in several places, and so are None until resolved.
USUAL = {"n": 1000, "mean": 0.0, "sd": 1.0, "skewness": 0.0}
USUAL_ITEMS = {
    "a": ParameterDistribution(lognormal=(0.0, 0.3)),
    "b": ParameterDistribution(normal=(0.0, 1.0)),
    "c": ParameterDistribution(uniform=(0.1, 0.25)),
    "categories": 4,
    "spacing": ParameterDistribution(uniform=(0.3, 0.9)),
}


def resolved[Value](value: Value | None) -> Value:
    """A setting that a scenario may leave out, but that resolving has filled in."""
    assert value is not None
    return value


class Parameters(Options):
    a: Parameter | None = None
    """Slopes: a number, a list or a distribution. The default is lognormal [0, 0.3]."""
    b: Parameter | None = None
    """Difficulties, likewise; of several thresholds, their mean. The default is normal [0, 1]."""
    c: Parameter | None = None
    """Guessing on right-or-wrong items, likewise. The default is uniform [0.1, 0.25]."""
    categories: Categories | tuple[Categories, ...] | None = None
    """An item is scored 0 to one less than this: a number or a list. For "gpcm" and "grm", 4."""
    polytomous: Annotated[Whole, Field(ge=0)] | None = None
    """For a mixed format: only so many items, the last of a test's own, have those `categories`."""
    spacing: Real | ParameterDistribution | None = None
    """The gap between thresholds: a number or a distribution. The default is uniform [0.3, 0.9]."""


class ItemDefaults(Parameters):
    """What the tests have in common. P = c + (1 - c) logistic(D a (ability - b))."""

    model: Literal["rasch", "2pl", "3pl", "gpcm", "grm"] | None = None
    """By default "gpcm" if there are categories, "3pl" if c is given, else "2pl"."""
    count: Length = 40
    """The number of items in a form."""
    D: Spread = 1.0
    """The scaling constant: 1 for the logistic metric, 1.7 or 1.702 for the normal."""
    parameterisation: Literal["difficulty", "intercept"] = "difficulty"
    """Of item files: columns a, b, c; or a, d, c, where d = -a b as in mirt."""


class Form(Parameters):
    items: Length | None = None
    """The number of items, an internal anchor's included. By default the anchor has half of X's."""
    file: str | None = None
    """A table of item parameters. With an internal anchor, a form's file has only its own items."""
    thresholds: Annotated[tuple[Thresholds, ...], Field(min_length=1)] | None = None
    """A list of each item's difficulties, in place of `b`, `categories` and `spacing`."""
    model: Polytomous | tuple[Polytomous, ...] | None = None
    """Of this test's polytomous items, in place of `items.model`: a name, or one for each item."""
    shift: Moderate = 0.0
    """Added to every difficulty."""
    spread: Annotated[Real, Field(ge=0, le=10)] = 1.0
    """Multiplies each difficulty's distance from the test's mean difficulty."""
    seed: Seed | None = None
    """A seed for this test's items, in place of the scenario's."""


class Anchor(Form):
    internal: bool = False
    """Whether the anchor's items count towards the forms' scores."""


class Ability(Options):
    """Ability is mean + sd * Z, where Z is standard normal unless given a skewness or mixture."""

    mean: Moderate | None = None
    """The mean ability; 0 by default."""
    sd: Spread | None = None
    """The standard deviation of ability; 1 by default."""
    skewness: Annotated[Real, Field(ge=-3, le=3)] | None = None
    """Makes Z a shifted lognormal with mean 0, SD 1 and this skewness."""
    mixture: tuple[tuple[Positive, Moderate, Spread], ...] | None = None
    """Makes Z a mixture of normals, each given as [weight, mean, SD]."""
    beta: tuple[BetaShape, BetaShape] | None = None
    """For a beta-binomial population: the shapes of the true proportion correct."""


class GroupSettings(Ability):
    n: Examinees | None = None
    """This group's size, if it differs."""


class TableSettings(Layout):
    """Frequency tables as the population. They are read as `simstudy equate` reads them."""

    files: tuple[str, ...] | None = None
    """One file for each group."""
    counts: tuple[tuple[Frequency, ...] | tuple[tuple[Frequency, ...], ...], ...] | None = None
    """Or each group's frequencies, written out: a list, or for two scores a list of rows."""
    presmooth: AnyPresmoother = Unsmoothed()
    """Smooth the tables first: "loglinear", or a table of its settings."""

    @field_validator("presmooth")
    @classmethod
    def _same_streams_whatever_the_default(cls, presmooth: AnyPresmoother) -> AnyPresmoother:
        """A population has no use for a covariance, but "sandwich" is part of its stream key."""
        if isinstance(presmooth, LogLinear) and presmooth.covariance == "model":
            return presmooth.model_copy(update={"covariance": LogLinear().covariance})
        return presmooth


class Settings(Options):
    seed: Seed = 1
    """Fixes the items and every replication."""
    generator: Literal["numpy", "r"] = "numpy"
    """With "r", replication i uses R's stream after set.seed(seed + i)."""
    design: DesignName = "eg"
    """Equivalent groups, single group, counterbalanced, or non-equivalent groups with an anchor."""
    n: Examinees | None = None
    """Examinees in each group. The default is 1000 or, for tables, their own totals."""
    population: Literal["responses", "irt-scores", "beta-binomial", "table"] | None = None
    """What is drawn. The default is "responses", unless `ability.beta` or `table` is given."""
    criterion_weight: Share = 0.5
    """The first group's share of the target population in which the criterion is defined."""
    items: ItemDefaults = ItemDefaults()
    x: Form = Form()
    y: Form = Form()
    anchor: Anchor = Anchor()
    ability: Ability = Ability()
    p: GroupSettings = GroupSettings()
    q: GroupSettings = GroupSettings()
    table: TableSettings = TableSettings()

    @property
    def groups(self) -> dict[str, GroupSettings]:
        """The sections of the groups that the design has."""
        if len(DESIGNS[self.design].layout) == 1:
            return {"p": self.p}
        return {"p": self.p, "q": self.q}
