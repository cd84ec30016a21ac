"""The examinees' own covariance of a model's terms: the middle of a sandwich (White 1982)."""

from typing import Literal

import numpy as np

from simstudy.numerics.arrays import Floats
from simstudy.numerics.blocks import Blocks
from simstudy.numerics.linalg import ridged_inverse_root

Covariance = Literal["model", "sandwich", "corrected"]

ERRORS_IN_WORDS = {
    "model": "model-based standard errors",
    "sandwich": "sandwich standard errors",
    "corrected": "leverage-corrected sandwich standard errors",
}


def deviations(values: Blocks, mean: Floats, shares: Floats, examinees: int) -> Blocks:
    """The loadings of a mean of k values on one standard normal for each cell.

    `values` are (R, cells, k) and `shares` (R, cells). The loadings are (R, k, cells):
    sqrt(share / n) (u - mean).
    """

    def loadings(part: slice) -> Floats:
        centred: Floats = np.subtract(values.pop(part).mT, mean[..., None], order="C")
        centred *= np.sqrt(shares[:, None, part] / examinees)
        return centred

    return Blocks(values.parts, loadings)


def corrected(loadings: Blocks, shares: Floats, examinees: int, root: Floats) -> Blocks:
    """`deviations` with each cell's variance multiplied by 1 + h, where h is its leverage.

    h = (1 + (u - mean)' D^-1 (u - mean)) / n, with D the examinees' covariance of u. A fit is drawn
    towards examinees of high leverage, who then understate the spread. In linear regression the
    usual remedy is 1 / (1 - h) (MacKinnon & White 1985, HC2); this is its first-order term, which
    stays finite. `root` is any root of the inverse of the model's covariance of u. It changes no
    result, but keeps D well conditioned.
    """
    standardised = Blocks(loadings.parts, lambda part: root.mT @ loadings[part])
    covariance = standardised.total(lambda _, block: block @ block.mT)
    whitener = ridged_inverse_root(covariance)[0].mT

    def inflated(part: slice) -> Floats:
        white = whitener @ standardised.pop(part)
        occupied = np.where(shares[:, part] > 0, shares[:, part], 1.0)
        distance = np.einsum("rkc,rkc->rc", white, white) / occupied
        leverage = (1 + distance) / examinees
        block: Floats = loadings.pop(part) * np.sqrt(1 + leverage)[:, None]
        return block

    return Blocks(loadings.parts, inflated)
