"""Linear algebra in which a singular matrix spoils only its own replication."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from simstudy.numerics.arrays import Bools, Floats

_SMALLEST_PIVOT = 1e-14  # relative to its diagonal entry; below this it is rounding error


def inverse_root(matrices: Floats) -> tuple[Floats, Bools]:
    """For each symmetric A, a triangular C with C C' = inverse of A, and whether there is one.

    C is NaN where A is not positive definite to working precision.
    """
    roots = np.full_like(matrices, np.nan)
    for row, matrix in enumerate(matrices):
        factor, not_definite = dpotrf(matrix.T)
        if not not_definite:
            roots[row] = dtrtri(factor, overwrite_c=True)[0]
    inflation = np.diagonal(roots, axis1=1, axis2=2) ** 2 * np.diagonal(matrices, axis1=1, axis2=2)
    definite = np.all(inflation < 1 / _SMALLEST_PIVOT, axis=1)
    roots[~definite] = np.nan
    return roots, definite


def ridged_inverse_root(matrices: Floats) -> tuple[Floats, Bools]:
    """`inverse_root`, adding to the diagonal where needed; also returns where none was needed."""
    roots, definite = inverse_root(matrices)
    rows = np.flatnonzero(~definite)
    for row in rows[np.isfinite(matrices[rows]).all(axis=(1, 2))]:
        eigenvalues = np.linalg.eigvalsh(matrices[row])
        ridge = 2 * abs(eigenvalues[0]) + 1e-13 * np.abs(eigenvalues).max()
        roots[row] = inverse_root(matrices[row][None] + ridge * np.eye(len(eigenvalues)))[0][0]
    return roots, definite


def triangular_inverse(roots: Floats) -> Floats:
    """The inverses of upper triangular matrices."""
    return np.array([dtrtri(root)[0] for root in roots])
