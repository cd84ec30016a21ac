"""Monte Carlo studies of test equating, and the equating methods themselves.

For a study, start with `Scenario`, `run` and `Run`; for real data, with `read` and `equate`.
"""

# Each name is imported on first use, so that a command loads only the libraries that it needs.
lazy import simstudy.analysis.figures as figures
lazy from simstudy.analysis.pivot import JournalTable, table
lazy from simstudy.analysis.report import write_report
lazy from simstudy.analysis.run import Run
lazy from simstudy.common.errors import (
    EquatingError,
    EquatingWarning,
    InputError,
    RunWarning,
    SimstudyError,
)
lazy from simstudy.common.version import __version__ as __version__
lazy from simstudy.conversion.comparison import Comparison, compare
lazy from simstudy.conversion.equate import equate
lazy from simstudy.conversion.result import Equating
lazy from simstudy.equating.designs import (
    Counterbalanced,
    Design,
    EquivalentGroups,
    Neat,
    SingleGroup,
)
lazy from simstudy.equating.inputs import from_counts, from_scores
lazy from simstudy.equating.methods import (
    Cef,
    CircleArc,
    Equipercentile,
    Identity,
    Kernel,
    Levine,
    Linear,
    Mean,
    Method,
    MethodResult,
    TrueScore,
    Tucker,
)
lazy from simstudy.equating.presmooth import Irt, IrtFit, LogLinear
lazy from simstudy.equating.response_inputs import from_responses
lazy from simstudy.equating.sample import Group, Sample
lazy from simstudy.numerics.estimate import Estimate, propagate
lazy from simstudy.running.replay import Replay, replay
lazy from simstudy.scenario.scenario import Scenario
lazy from simstudy.scorefiles.reading import read
lazy from simstudy.study.api import merge, retire, run

__all__ = [
    "Cef",
    "CircleArc",
    "Comparison",
    "Counterbalanced",
    "Design",
    "Equating",
    "EquatingError",
    "EquatingWarning",
    "Equipercentile",
    "EquivalentGroups",
    "Estimate",
    "Group",
    "Identity",
    "InputError",
    "Irt",
    "IrtFit",
    "JournalTable",
    "Kernel",
    "Levine",
    "Linear",
    "LogLinear",
    "Mean",
    "Method",
    "MethodResult",
    "Neat",
    "Replay",
    "Run",
    "RunWarning",
    "Sample",
    "Scenario",
    "SimstudyError",
    "SingleGroup",
    "TrueScore",
    "Tucker",
    "compare",
    "equate",
    "figures",
    "from_counts",
    "from_responses",
    "from_scores",
    "merge",
    "propagate",
    "read",
    "replay",
    "retire",
    "run",
    "table",
    "write_report",
]
