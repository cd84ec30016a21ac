"""The keywords of figures and tables, for editors and type checkers. `presentation` checks them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from simstudy.analysis.criteria import Criterion
from simstudy.analysis.run import Run
from simstudy.common.faults import Faults
from simstudy.presentation.checks import checked_spec
from simstudy.presentation.specs import ExhibitSpec


class ExhibitOptions(TypedDict, total=False):
    rows: str | Sequence[str] | None
    columns: str | Sequence[str] | None
    where: Mapping[str, object] | None
    methods: str | Sequence[str] | Mapping[str, str] | None
    average: str | Sequence[str]
    scores: Sequence[float] | None
    weights: Any
    criterion: Criterion | None
    reference: str | None
    across: str | None
    errors: bool | None
    caption: str | None


class FigureOptions(ExhibitOptions, total=False):
    x: str
    lines: str | Sequence[str] | None
    band: bool | float | None
    grey: bool
    width: Literal["single", "double"] | float | None
    height: float | None
    share_y: bool | Literal["row"] | None
    y_range: Sequence[float] | None
    y_label: str | None


class TableOptions(ExhibitOptions, total=False):
    by_score: bool
    digits: int | None
    label: str | None


def prepared[Spec: ExhibitSpec](
    run: Run, kind: type[Spec], options: Mapping[str, Any], subject: str
) -> tuple[Run, Spec]:
    """The checked options, and the run with any criterion, reference or labels that they give."""
    if not isinstance(run, Run):
        run = Run(run)
    methods = options.get("methods")
    if isinstance(methods, Mapping):
        options = {**options, "methods": list(methods)}
    faults = Faults()
    spec = checked_spec(kind, options, run.manifest, faults)
    faults.raise_any(subject)
    assert spec is not None
    run = run.with_options(spec.criterion, spec.reference)
    if isinstance(methods, Mapping):
        run = run.presented(labels={"levels": {"method": methods}})
    return run, spec
