"""An estimate that knows its own sampling error, and the delta method, written once."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from simstudy.common.errors import UnknownCovarianceError
from simstudy.common.status import Status
from simstudy.numerics import statuses
from simstudy.numerics.arrays import Bools, Floats, Ints
from simstudy.numerics.blocks import Blocks

Z_95 = 1.959963984540054  # standard errors either side of a 95% interval
_MANY_NORMALS = 1500  # loadings on more than this are worth factoring
_REPORTED = "reported"  # stands for the sample, which is unknown, behind a reported error


class Factor:
    """(R, q, k) loadings of q statistics on very many normals, such as one for each observation."""

    def __init__(self, loadings: Blocks) -> None:
        self.loadings = loadings  # in blocks of normals
        self._covariances = WeakKeyDictionary[Factor, Floats]()

    def covariance(self, other: Factor) -> Floats:
        """(R, q, q'): of these statistics with another factor's, which has the same normals."""

        def product(normals: slice, block: Floats) -> Floats:
            if other is self:
                return block @ block.mT
            return block @ other.loadings[normals].mT

        if other not in self._covariances:
            self._covariances[other] = self.loadings.total(product)
        return self._covariances[other]


class Source(NamedTuple):
    """A vector of independent standard normals: the error of one model of one sample.

    Error that arrives through a tuning parameter chosen from the data is kept apart under
    `tuning=True`, so that one pass gives the standard error with and without it. Given a `factor`,
    loadings are on its few statistics, and the many normals are met only in a variance.
    """

    sample: Hashable
    basis: Hashable  # stands for the model
    tuning: bool = False
    factor: Factor | None = None


@dataclass(frozen=True, eq=False)
class Estimate:
    """R replications of m numbers, which carry their sampling error through arithmetic.

    `+`, `-`, `*`, `/` and `**` act elementwise, by the delta method and with all correlations, so
    `(a - b).se` is the standard error of a difference. `propagate` does the same for any other
    function. Most estimates come from a method's `apply`; `exact` and `reported` make one from
    plain numbers.

    Args:
        value: The (R, m) numbers, with a row for each replication.
        loadings: The error. For each source of k independent standard normals, the (R, m, k)
            amounts by which they move `value`.
        status: An (R,) code for each replication, which is 0 if all went well.

    Example:
        >>> import numpy as np
        >>> x = ss.Estimate.reported(np.array([[3.0]]), se=np.array([[0.5]]))
        >>> y = x**2 + 1
        >>> y.value, y.se
        (array([[10.]]), array([[3.]]))
    """

    value: Floats  # (R, m)
    loadings: Mapping[Source, Floats]  # each (R, m, k)
    status: Ints  # (R,)

    __array_ufunc__ = None  # so that `array * estimate` comes to __rmul__

    @classmethod
    def exact(cls, value: Floats) -> Estimate:
        """Numbers with no sampling error. As a method's answer, they have no standard error.

        Args:
            value: The (R, m) numbers.
        """
        return cls(value, {}, statuses.all_ok(len(value)))

    @classmethod
    def with_zero_error(cls, value: Floats) -> Estimate:
        """Exact numbers that, as a method's answer, have a standard error of 0.

        Args:
            value: The (R, m) numbers.
        """
        return cls(value, {_NO_ERROR: np.empty((*value.shape, 0))}, statuses.all_ok(len(value)))

    @classmethod
    def reported(
        cls, value: Floats, se: Floats, se_untuned: Floats | None = None, status: Ints | None = None
    ) -> Estimate:
        """Numbers whose standard errors were worked out elsewhere.

        Their covariance with each other and with anything else is unknown, so each combines only
        with itself and with exact numbers.

        Args:
            value: The (R, m) numbers.
            se: Their (R, m) standard errors.
            se_untuned: The standard errors with any tuning parameters treated as known. By
                default there are no tuning parameters.
            status: An (R,) code for each replication; by default 0, for all well.
        """
        source = Source(_REPORTED, object())
        if se_untuned is None:
            loadings = {source: se[..., None]}
        else:
            loadings = {
                source: se_untuned[..., None],
                source._replace(tuning=True): (se - se_untuned)[..., None],
            }
        if status is None:
            status = statuses.all_ok(len(value))
        return cls(value, loadings, status)

    @classmethod
    def factored(cls, value: Floats, loadings: Mapping[Source, Blocks], status: Ints) -> Estimate:
        """Numbers with so many loadings that they are set aside until a variance is needed.

        Args:
            value: The (R, m) numbers.
            loadings: For each source, the (R, m, k) loadings in blocks of the last axis.
            status: An (R,) code for each replication.
        """
        size = value.shape[1]
        identity = np.broadcast_to(np.eye(size), (len(value), size, size))
        sources = [source._replace(factor=Factor(blocks)) for source, blocks in loadings.items()]
        return cls(value, dict.fromkeys(sources, identity), status)

    @property
    def se(self) -> Floats:
        """The (R, m) standard errors, with the share of any tuning parameters."""
        variance = np.zeros_like(self.value)
        loadings = self.total_loadings()
        for source, loading in loadings.items():
            if source.factor is None:
                variance += np.vecdot(loading, loading)
                continue
            for other, other_loading in loadings.items():
                if other.factor and other.sample == source.sample:
                    covariance = source.factor.covariance(other.factor)
                    variance += np.vecdot(loading @ covariance, other_loading)
        return np.sqrt(np.maximum(variance, 0))

    @property
    def modified_se(self) -> Floats:
        """The error with that of any tuning parameters; NaN if there are none."""
        if not self.is_tuned:
            return np.full_like(self.value, np.nan)
        return self.se

    @property
    def has_error(self) -> bool:
        """False for exact numbers, and so for those that were given no error."""
        return any(source.sample != _NO_ERROR.sample for source in self.loadings)

    @property
    def is_tuned(self) -> bool:
        """Whether it depends on a tuning parameter; see `as_tuning`."""
        return any(source.tuning for source in self.loadings)

    def total_loadings(self) -> dict[Source, Floats]:
        """The loadings with direct and tuning error added together."""
        total: dict[Source, Floats] = {}
        for source, loading in self.loadings.items():
            _add(total, source._replace(tuning=False), loading)
        return total

    def compacted(self) -> Estimate:
        """This estimate with any very wide loadings factored, so that later steps do not copy them.

        It then combines only with other compacted estimates from that source.
        """
        narrow = {}
        wide = {}
        for source, loading in self.loadings.items():
            if loading.shape[2] <= _MANY_NORMALS:
                narrow[source] = loading
            else:
                wide[source] = Blocks.whole(loading)
        factored = Estimate.factored(self.value, wide, self.status)
        return replace(self, loadings={**narrow, **factored.loadings})

    def as_tuning(self) -> Estimate:
        """This estimate as a tuning parameter, whose error `untuned` can later take out."""
        loadings = self.total_loadings() or Estimate.with_zero_error(self.value).loadings
        tuning = {source._replace(tuning=True): loading for source, loading in loadings.items()}
        return replace(self, loadings=tuning)

    def untuned(self) -> Estimate:
        """This estimate with its tuning parameters treated as known constants."""
        direct = {source: loading for source, loading in self.loadings.items() if not source.tuning}
        return replace(self, loadings=direct)

    def flagged(self, rows: Bools, status: Status) -> Estimate:
        """This estimate with a status recorded. Rows that have failed lose their numbers.

        Args:
            rows: An (R,) mask of the replications concerned.
            status: What happened to them.
        """
        merged = statuses.first(self.status, statuses.where(rows, status))
        failed = statuses.failed(merged)[:, None]
        if not failed.any():
            return replace(self, status=merged)
        blanked = self.without_error(failed)
        return Estimate(np.where(failed, np.nan, self.value), blanked.loadings, merged)

    def without_error(self, unknown: Bools) -> Estimate:
        """This estimate with some of its errors made NaN.

        Args:
            unknown: An (R, m) or (R, 1) mask of those errors.
        """
        return propagate(self.value, (np.where(unknown, np.nan, 1.0), self))

    def __getitem__(self, columns: int | slice | Ints) -> Estimate:
        """Some of the m numbers, in every replication. A single one has the shape (R, 1)."""
        # Indexing would put replications innermost, and a batch's size could then change a bit.
        chosen = np.atleast_1d(np.arange(self.value.shape[1])[columns])
        loadings = {}
        for source, loading in self.loadings.items():
            key = source
            if source.sample == _REPORTED and self.value.shape[1] > 1:
                key = source._replace(basis=(source.basis, *chosen.tolist()))
            loadings[key] = loading.take(chosen, axis=1)
        return Estimate(self.value.take(chosen, axis=1), loadings, self.status)

    def transformed(self, matrix: Floats) -> Estimate:
        """n linear combinations of the m numbers.

        Args:
            matrix: Their constant coefficients, of shape (n, m) or (R, n, m).
        """
        matrix = np.broadcast_to(matrix, (len(self.value), *matrix.shape[-2:]))
        return propagate(np.matvec(matrix, self.value), (matrix, self))

    def mean(self) -> Estimate:
        """The (R, 1) mean of the m numbers in each replication."""
        columns = self.value.shape[1]
        return self.transformed(np.full((1, columns), 1 / columns))

    def __add__(self, other: Operand) -> Estimate:
        other = self._lift(other)
        return propagate(self.value + other.value, (1.0, self), (1.0, other))

    def __sub__(self, other: Operand) -> Estimate:
        other = self._lift(other)
        return propagate(self.value - other.value, (1.0, self), (-1.0, other))

    def __mul__(self, other: Operand) -> Estimate:
        other = self._lift(other)
        return propagate(self.value * other.value, (other.value, self), (self.value, other))

    def __truediv__(self, other: Operand) -> Estimate:
        other = self._lift(other)
        ratio = self.value / other.value
        return propagate(ratio, (1 / other.value, self), (-ratio / other.value, other))

    def __pow__(self, power: float) -> Estimate:
        return propagate(self.value**power, (power * self.value ** (power - 1), self))

    def __neg__(self) -> Estimate:
        return propagate(-self.value, (-1.0, self))

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Operand) -> Estimate:
        return self._lift(other) - self

    def __rtruediv__(self, other: Operand) -> Estimate:
        return self._lift(other) / self

    def _lift(self, other: Operand) -> Estimate:
        if isinstance(other, Estimate):
            return other
        return Estimate(np.atleast_2d(other), {}, self.status)


type Operand = Estimate | Floats | Ints | float
type Term = tuple[Floats | float, Estimate]  # a Jacobian, and the input that it is in

_NO_ERROR = Source("constant", "constant")
_ONLY_REPORTED = "one of them has only a reported standard error"


def propagate(value: Floats, *terms: Term) -> Estimate:
    """A function of some estimates, with its error by the delta method.

    Inputs with the covariance S give the covariance G S G', where G is the Jacobian (Rao 1973;
    Marcq 2020, eq. 23). Inputs from the same sample keep their correlation, and the result has
    their statuses.

    Args:
        value: The function's (R, m) values, with a row for each replication.
        *terms: A pair (Jacobian, estimate) for each input. For an input of n numbers, a Jacobian
            of shape (R, m, n) is a matrix. A number, or an array with fewer axes, acts elementwise.

    Example:
        >>> import numpy as np
        >>> x = ss.Estimate.reported(np.array([[4.0]]), se=np.array([[0.5]]))
        >>> log_x = ss.propagate(np.log(x.value), (1 / x.value, x))
        >>> log_x.se
        array([[0.125]])
    """
    total: dict[Source, Floats] = {}
    for jacobian, estimate in terms:
        for source, loading in estimate.loadings.items():
            if np.ndim(jacobian) == 3:
                if source.sample == _REPORTED and loading.shape[1] > 1:
                    raise UnknownCovarianceError(_ONLY_REPORTED)
                carried = jacobian @ loading
            else:
                carried = np.asarray(jacobian)[..., None] * loading
            _add(total, source, np.broadcast_to(carried, (*value.shape, carried.shape[-1])))
    _check_covariances(total)
    return Estimate(value, total, statuses.first(*(estimate.status for _, estimate in terms)))


def _check_covariances(sources: Collection[Source]) -> None:
    """Refuse to combine errors whose covariance is unknown."""
    samples = {source.sample for source in sources}
    models = {(source.sample, source.basis, source.factor is None) for source in sources}
    if _REPORTED in samples:
        uncertain = [sample for sample, _, _ in models if sample != _NO_ERROR.sample]
        if len(uncertain) > 1:
            raise UnknownCovarianceError(_ONLY_REPORTED)
    if len(models) > len(samples):
        raise UnknownCovarianceError(
            "they rest on different models of the same sample",
            "For an analytic error, give both methods the same presmoothing.",
        )


def _add(total: dict[Source, Floats], source: Source, loading: Floats) -> None:
    if source in total:
        total[source] = total[source] + loading  # not in place: other estimates share the array
    else:
        total[source] = loading
