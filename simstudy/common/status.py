"""What happened to a replication. Failure is data, so one bad row cannot sink its batch."""

from enum import IntEnum


class Status(IntEnum):
    """Codes below 100 are caveats on a usable estimate; from 100 on there is no estimate."""

    OK = 0
    SLOPE_AT_BOUND = 1
    NEGATIVE_SLOPE = 2
    BANDWIDTH_NOT_SMOOTH = 3
    NO_STANDARD_ERROR = 4
    NOT_MONOTONE = 5
    ANCHOR_SCORE_MERGED = 6
    INTERCEPT_AT_BOUND = 7
    CONSTANT_ITEM = 100
    TOO_FEW_SCORES = 101
    NOT_CONVERGED = 102
    QUADRATURE_FAILED = 103
    EMPTY_ANCHOR_SCORE = 104
    UNDEFINED = 105
    ERROR = 106
    CRASHED = 107
    TIMED_OUT = 108
    EMPTY_CATEGORY = 109
    NO_TRUE_SCORE = 110

    @property
    def label(self) -> str:
        return self.name.lower()

    @classmethod
    def labelled(cls, label: str) -> Status:
        return cls[label.upper()]

    @property
    def has_estimate(self) -> bool:
        return self < FIRST_FAILURE

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


FIRST_FAILURE = 100
PASSING = (Status.ERROR, Status.CRASHED, Status.TIMED_OUT)  # the data may not be the cause
GIVES_WAY = Status.BANDWIDTH_NOT_SMOOTH  # to any other caveat: it touches only the modified ASEE

_EXPLANATIONS = {
    Status.OK: "nothing to report",
    Status.SLOPE_AT_BOUND: "an item's slope ran away and was held at its bound; "
    "a slope prior prevents this",
    Status.NEGATIVE_SLOPE: "an item's slope is negative; check that it is keyed the right way",
    Status.BANDWIDTH_NOT_SMOOTH: "the bandwidth is not a smooth interior optimum, so it has no "
    "standard error and there is no modified ASEE",
    Status.NO_STANDARD_ERROR: "some scores have no standard error, because no data lie behind "
    "them or the information is singular",
    Status.NOT_MONOTONE: "the equated scores decrease somewhere; presmooth or use another method",
    Status.ANCHOR_SCORE_MERGED: "an anchor score occurs in only one group, so it was merged with "
    "the nearest that the other group has; presmoothing avoids this",
    Status.INTERCEPT_AT_BOUND: "an item's intercept ran away and was held at its bound, as when "
    "hardly anyone does better on it than by guessing",
    Status.CONSTANT_ITEM: "everyone answered an item alike, so its parameters do not exist; "
    "remove it or presmooth with a log-linear model",
    Status.TOO_FEW_SCORES: "too few distinct scores were observed for the model; lower its degree",
    Status.NOT_CONVERGED: "the fit did not converge; use a simpler model",
    Status.QUADRATURE_FAILED: "the fitted density is too sharp to integrate; lower its degree "
    "or narrow the score range",
    Status.EMPTY_ANCHOR_SCORE: "the groups have too few anchor scores in common to be "
    "post-stratified; presmooth or use the chained link",
    Status.UNDEFINED: "the method has no value at some score, as when a variance is 0",
    Status.ERROR: "the method raised an exception; the next run tries again",
    Status.CRASHED: "the method killed its worker process twice; the next run tries again",
    Status.TIMED_OUT: "the method passed the time limit; the next run that has a limit tries again",
    Status.EMPTY_CATEGORY: "nobody is in one of an item's categories, so its thresholds do not "
    "exist; join that category to a neighbour, or presmooth with a log-linear model",
    Status.NO_TRUE_SCORE: "the true score falls as ability rises, since items have negative "
    "slopes; check the keys, or give the slopes a prior",
}
