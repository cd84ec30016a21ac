"""The thesis's standard errors as they were printed. docs/thesis.md explains the two slips."""

from collections.abc import Hashable, Iterator

import numpy as np

from simstudy.equating.designs import Design
from simstudy.equating.methods import Kernel, Method
from simstudy.equating.presmooth import Irt
from simstudy.equating.presmooth.irt import IrtFit
from simstudy.equating.sample import Group
from simstudy.numerics.arrays import Floats
from simstudy.numerics.estimate import Estimate, propagate
from simstudy.numerics.linalg import triangular_inverse

_CORRECT = Kernel(presmooth=Irt(model="2pl", covariance="model"), bandwidth="pen1")


class AsPrinted(Method):
    """Takes the correct method's fits and equated scores, and changes only the errors."""

    def problems(self, data: Design) -> Iterator[str]:
        yield from _CORRECT.problems(data)
        if data.name != "eg":
            yield 'the thesis has equivalent groups only; use design = "eg"'

    def estimate(self, data: Design, scores: Floats) -> dict[str, Estimate]:
        correct = _CORRECT.apply(data, scores)
        equated, h_y = correct["equated"], correct["h_y"]

        # First slip: dR/dh_Y is taken at x and not at e(x), which adds (x - e) a^2 / h to de/dh_Y.
        s, y = _fit(data.groups["y"]).margin(0).value, data.scales["y"].points
        variance = np.vecdot(s, (y - np.vecdot(s, y)[:, None]) ** 2)[:, None]
        extra = (scores - equated.value) * variance / (variance + h_y.value**2) / h_y.value
        equated = propagate(equated.value, (1.0, equated), (extra, h_y.as_tuning()))

        metrics: dict[Hashable, Floats] = {
            group.sample.identity: _second_slip(_fit(group)) for group in data.groups.values()
        }

        def se(estimate: Estimate) -> Floats:
            total = np.zeros_like(estimate.value)
            for source, loading in estimate.total_loadings().items():
                total += np.vecdot(loading @ metrics[source.sample], loading)
            return np.sqrt(np.abs(total))

        printed = {h: Estimate.reported(correct[h].value, se(correct[h])) for h in ("h_x", "h_y")}
        errors = se(equated), se(equated.untuned())
        return printed | {"equated": Estimate.reported(equated.value, *errors, equated.status)}


def _fit(group: Group) -> IrtFit:
    fit = _CORRECT.presmooth.fit(group)
    assert isinstance(fit, IrtFit)
    return fit


def _second_slip(fit: IrtFit) -> Floats:
    """What the covariance of the fit's standard normals would be, had it been assembled wrongly.

    The slope-by-intercept block of the items' covariance C C' stood in both off-diagonal places,
    untransposed. In a variance that replaces the block by its symmetric part.
    """
    if not fit.parameters[0].loadings:
        return np.empty(0)
    (slopes,), (intercepts,) = (kind.loadings.values() for kind in fit.parameters)
    block, items = slopes @ intercepts.mT, slopes.shape[1]
    root = np.concatenate([slopes, intercepts], axis=1)
    root += (np.diagonal(root, axis1=1, axis2=2) == 0)[:, None] * np.eye(2 * items)  # a held slope
    inverse = triangular_inverse(root)
    change = inverse[..., :items] @ ((block.mT - block) / 2) @ inverse[..., items:].mT
    return np.eye(2 * items) + change + change.mT
