"""Whether a figure's or a table's options suit a study, which is known before it is run."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from simstudy.common.errors import InputError
from simstudy.common.faults import Faults, did_you_mean
from simstudy.common.files import slug
from simstudy.presentation.catalogue import MEASURES
from simstudy.presentation.labels import MEASURE, METHOD, SCORE, Labels
from simstudy.presentation.specs import ExhibitSpec, FigureSpec, TableSpec
from simstudy.results.manifest import Manifest

SPECS: dict[str, type[ExhibitSpec]] = {"figures": FigureSpec, "tables": TableSpec}
_MOST_EXHIBITS = 100  # of each sort
_MOST_HEADINGS = 4  # rows of them over a table's columns
_TAKE_A_MEASURE = ("plot", "overview")
_HAVE_THEIR_OWN_X = ("conversion", "distributions", "bandwidths", "overview")
_HAVE_NO_USE_FOR = {
    "overview": ("rows", "columns", "lines", "band", "share_y", "y_label"),
    "bandwidths": ("lines", "average", "scores", "band"),
    "distributions": ("band", "methods"),
}


def check_presentation(presentation: Mapping[str, Any], manifest: Manifest, faults: Faults) -> None:
    """A scenario's `labels`, `figures` and `tables`."""
    Labels(manifest).update(presentation.get("labels", {}), faults)
    stems: Counter[str] = Counter()
    for section, kind in SPECS.items():
        listed = presentation.get(section, {})
        if len(listed) > _MOST_EXHIBITS:
            faults.add(section, f"are {len(listed):,}; keep to {_MOST_EXHIBITS}")
            continue
        for name, options in listed.items():
            key = f"{section}.{name}"
            checked_spec(kind, options, manifest, faults, key)
            stems[f"{section} {slug(name).lower()}"] += 1
            if stems[f"{section} {slug(name).lower()}"] > 1:
                faults.add(key, "would have the same file name as another; rename it")
            try:
                json.dumps(options)
            except TypeError:
                faults.add(key, "should hold only text, numbers, lists and tables")


def checked_spec[Spec: ExhibitSpec](
    kind: type[Spec], options: Any, manifest: Manifest, faults: Faults, key: str = ""
) -> Spec | None:
    """The options, which do not count if they add to `faults`. `key` is their own dotted key."""
    spec = faults.validate(kind, options, key)
    if spec is not None:
        _Check(spec, manifest, faults, key).everything()
    return spec


class _Check:
    def __init__(self, spec: ExhibitSpec, manifest: Manifest, faults: Faults, key: str) -> None:
        self.spec = spec
        self.manifest = manifest
        self.faults = faults
        self.key = key

    def everything(self) -> None:
        spec = self.spec
        self._among("measure", MEASURES)
        self._among("methods", self.manifest.methods)
        self._among("reference", self.manifest.methods)
        self._among("average", self.manifest.factors)
        self._among("across", [key for key in self.manifest.factors if key.startswith("methods.")])
        self._where(spec.where or {})
        self._differences()
        if isinstance(spec, FigureSpec):
            self._figure(spec)
        if isinstance(spec, TableSpec):
            self._table(spec)

    def _where(self, where: Mapping[str, Any]) -> None:
        """Each level in a list must exist, unless the list is itself a level."""
        try:
            self.manifest.select(where)
            for factor, given in where.items():
                is_one_level = json.dumps(given, default=str) in self.manifest.levels(factor)
                if isinstance(given, list) and not is_one_level:
                    for level in given:
                        self.manifest.select({factor: level})
        except InputError as error:
            self._add("where", str(error))

    def _differences(self) -> None:
        spec = self.spec
        is_paired = getattr(spec, "kind", "") == "differences"
        is_paired |= any(MEASURES[name].is_paired for name in spec.measure if name in MEASURES)
        for option in ("across", "reference"):
            if getattr(spec, option) and not is_paired:
                self._add(option, "has no use without a measure of differences; drop it")
        if spec.across and spec.reference:
            self._add("reference", "has no use beside `across`; drop one of them")

    def _figure(self, spec: FigureSpec) -> None:
        factors = [*self.manifest.factors, MEASURE]
        if spec.kind != "distributions":
            factors.append(METHOD)
        self._among("x", [SCORE, *self.manifest.factors, METHOD])
        for place in ("rows", "columns", "lines"):
            self._among(place, factors)
        self._once_each("x", "rows", "columns", "lines", "average")
        if spec.kind == "plot" and not spec.measure:
            self._add("measure", "is missing; add it, or another `kind`")
        if spec.measure and spec.kind not in _TAKE_A_MEASURE:
            self._add("measure", f'is fixed in "{spec.kind}"; drop it, or use the kind "plot"')
        if spec.x != SCORE and spec.kind in _HAVE_THEIR_OWN_X:
            self._add("x", f'is fixed in "{spec.kind}"; drop it')
        for option in _HAVE_NO_USE_FOR.get(spec.kind, ()):
            if getattr(spec, option) not in (None, ()):
                self._add(option, f'has no use in "{spec.kind}"; drop it')
        if spec.kind == "plot" and spec.x == SCORE:
            self._exist_by_score("give a factor as x")
        if spec.x == SCORE and spec.kind != "overview":
            self._has_no_weights("give a factor as x")
        measures = [MEASURES[name] for name in (*spec.measure, spec.kind) if name in MEASURES]
        has_points = spec.kind in ("conversion", "differences") or any(
            m.in_points for m in measures
        )
        if spec.band and not has_points and "band" not in _HAVE_NO_USE_FOR.get(spec.kind, ()):
            self._add("band", "is for a bias, an RMSE or a difference; drop it")

    def _table(self, spec: TableSpec) -> None:
        factors = [*self.manifest.factors, METHOD, MEASURE]
        if spec.by_score:
            factors.append(SCORE)
            self._exist_by_score("drop by_score")
            self._has_no_weights("drop by_score")
        self._among("rows", factors)
        self._among("columns", factors)
        self._once_each("rows", "columns", "average")
        if not spec.measure:
            self._add("measure", "is missing; add it")
        if len(spec.columns or ()) > _MOST_HEADINGS:
            self._add("columns", f"can have {_MOST_HEADINGS} factors at most")

    def _exist_by_score(self, remedy: str) -> None:
        for name in self.spec.measure:
            if name in MEASURES and not MEASURES[name].by_score:
                self._add("measure", f'"{name}" is not a measure at each score; {remedy}')

    def _has_no_weights(self, remedy: str) -> None:
        if not (isinstance(self.spec.weights, str) and self.spec.weights == "population"):
            self._add("weights", f"are for means over scores; drop them, or {remedy}")

    def _among(self, option: str, choices: Collection[str]) -> None:
        names = self._names(option)
        for name in names:
            if name not in choices:
                hint = did_you_mean(name, choices) or "; this study has none"
                self._add(option, f'"{name}" is not a choice here{hint}')
            elif names.count(name) > 1:
                self._add(option, f'has "{name}" twice')

    def _once_each(self, *places: str) -> None:
        taken: dict[str, str] = {}
        for place in places:
            for factor in self._names(place):
                if taken.setdefault(factor, place) != place:
                    self._add(place, f'"{factor}" is also in {taken[factor]}; keep it in one')

    def _names(self, option: str) -> tuple[str, ...]:
        given = getattr(self.spec, option)
        return (given,) if isinstance(given, str) else given or ()

    def _add(self, option: str, fault: str) -> None:
        self.faults.add(f"{self.key}.{option}" if self.key else option, fault)
