"""Item response true-score equating."""

from typing import Any, ClassVar, Literal, Self, cast

from pydantic import model_validator

from simstudy.equating.designs import Design, Link
from simstudy.equating.margins import Margin
from simstudy.equating.methods.recipe import MarginMethod
from simstudy.equating.methods.result import MethodResult
from simstudy.equating.presmooth import Irt, Presmoothing
from simstudy.equating.words import Clauses
from simstudy.irt.true_scores import Form, equated_true_scores
from simstudy.numerics.arrays import Floats


class TrueScore(MarginMethod):
    """Maps a score to the other form's expected score at the same ability (Lord 1980).

    At or below the sum of X's chances of guessing, it follows the line from 0 to the sum of Y's.

    Args:
        presmooth (default "2pl"): The item response model: "rasch", "2pl", "3pl", "gpcm" or "grm";
            or an `Irt`, to set its priors, calibration or linking.
        link (default None): It has no effect, since an anchor's items link the scales of ability.
        weight (default 0.5): Only in a counterbalanced design: the share of first-taken data.

    Example:
        >>> data = ss.read("neat", "docs/data/new-responses.csv", "docs/data/old-responses.csv")
        >>> result = ss.equate(data, ss.TrueScore(presmooth="gpcm"), scores=[5, 10])
        >>> list(result.quantities.index)
        ['log_likelihood_p', 'log_likelihood_q', 'A', 'B']
    """

    only_link: ClassVar[Link | None] = "poststratified"

    method: Literal["true-score"] = "true-score"
    presmooth: Presmoothing = Irt()

    @model_validator(mode="after")
    def _has_items(self) -> Self:
        if not isinstance(self.presmoother, Irt):
            models = ", ".join(Irt.models())
            raise ValueError(f"true scores need an item response model; set presmooth to {models}")
        return self

    def estimate(self, data: Design, scores: Floats) -> MethodResult:
        """On the scales' steps, which count the points of the items."""
        ((source, target),) = self.legs(data)
        steps = source.scale.steps(scores)
        equated = equated_true_scores(self._form(source), self._form(target), steps)
        return MethodResult(target.scale.low + target.scale.step * equated, self.statistics(data))

    def _form(self, margin: Margin) -> Form:
        model = cast(Irt, self.presmoother)
        return [
            (share, model.fit(group).on_first_scale(margin.axis))
            for share, group in margin.observed_in
        ]

    def summary(self, design: type[Design]) -> dict[str, Any]:
        """The model, and the other settings that are not at their defaults."""
        settings = super().summary(design)
        settings.pop("link", None)
        return settings

    def _uses_weight(self, design: type[Design]) -> bool:
        return design.uses_weight(None)

    def _clauses(self, design: type[Design], internal: bool) -> Clauses:
        clauses = super()._clauses(design, internal)
        clauses["presmooth"] = "the " + clauses["presmooth"].replace("presmoothing", "model")
        return clauses

    def _title(self) -> str:
        return "IRT true-score equating"
