"""What the equate command does."""

import warnings
from dataclasses import replace
from typing import NamedTuple

from simstudy.cli.console import say
from simstudy.cli.equate import EquateOptions
from simstudy.cli.method_options import build_methods
from simstudy.common.errors import InputError
from simstudy.common.faults import Faults, did_you_mean
from simstudy.common.files import write_atomically
from simstudy.conversion.comparison import Comparison, compare
from simstudy.display.typeset import csv_text
from simstudy.equating.designs import DESIGNS, Design, Link, Role
from simstudy.equating.methods import BuiltIn, TrueScore
from simstudy.irt.models import POLYTOMOUS
from simstudy.scorefiles.layout import ReadOptions
from simstudy.scorefiles.reading import read_design
lazy from simstudy.cli.study_template import scenario_text

_IS_INTERNAL = {"internal": True, "external": False, None: None}
_NEED_AN_ANCHOR = ("anchor", "anchor_items", "anchor_column", "range_anchor", "degree_anchor")
_ENDINGS = {"out": (".csv",), "figure": (".pdf", ".svg", ".png"), "scenario": (".toml",)}


class _Choice(NamedTuple):
    design: type[Design]
    link: Link | None


def equate_files(options: EquateOptions) -> None:
    faults = Faults(as_options=True)
    choice = _chosen_design(options, faults)
    _check_anchor_options(options, choice, faults)
    link = choice.link if choice else None
    methods, idle = build_methods(options, link, faults)
    layout = _layout(options, faults)
    faults.raise_any("The command")
    assert choice is not None
    _check_outputs(options)

    data = read_design(
        choice.design.name,
        options.files,
        layout,
        internal=_IS_INTERNAL[options.anchor],
        real=options.real_scores,
        needs_items=any(method.needs_responses for method in methods.values()),
        polytomous=next(
            (m for m in (options.polytomous, options.presmooth) if m in POLYTOMOUS), None
        ),
        design_is_assumed=not options.design,
    )
    if options.presmooth is None and data.is_given:
        options = replace(options, presmooth="2pl")  # any model takes the items as they are
        methods, idle = build_methods(options, link, faults)
        faults.raise_any("The command")
    for option in idle:
        say(f"--{option} has no effect on the chosen design, method and presmoothing.")
    if options.scenario:
        _check_can_be_studied(data, methods)
    while data.notes:  # now, in case the equating fails, and not again with its table
        say(data.notes.pop(0))
    if options.design is None and len(options.files) > 1:
        say("The design is taken to be equivalent groups; --design sets another.")
    if options.reverse:
        data = data.reversed()
    with warnings.catch_warnings(action="always"):
        comparison = compare(data, methods)
        if options.bootstrap is not None:
            comparison = comparison.bootstrapped(options.bootstrap, options.seed)
    _deliver(comparison, options)


def _design_choices() -> dict[str, _Choice]:
    """--design takes a design's name; or, if the design has several links, a link's."""
    choices: dict[str, _Choice] = {}
    for name, design in DESIGNS.items():
        if len(design.links) < 2:
            choices[name] = _Choice(design, next(iter(design.links), None))
            continue
        for link in design.links:
            spelling = f"{name}-{link}" if link in choices else link
            choices[spelling] = _Choice(design, link)
    return choices


def _chosen_design(options: EquateOptions, faults: Faults) -> _Choice | None:
    usual = "sg" if len(options.files) == 1 else "eg"
    name = options.design or usual
    choices = _design_choices()
    if name not in choices:
        faults.add("design", f"is not a known choice{did_you_mean(name, choices)}", name)
    return choices.get(name)


def _check_anchor_options(options: EquateOptions, choice: _Choice | None, faults: Faults) -> None:
    if options.anchor not in _IS_INTERNAL:
        faults.add("anchor", "should be internal or external", options.anchor)
    if choice and not choice.design.has(Role.ANCHOR):
        for name in options.given(_NEED_AN_ANCHOR):
            faults.add(name, "needs --design chained or --design poststratified")


def _layout(options: EquateOptions, faults: Faults) -> ReadOptions:
    settings = {}
    for name, text in options.given(ReadOptions.model_fields).items():
        if name == "abilities":
            settings[name] = text.split(",")
        elif not name.startswith("range_"):
            settings[name] = text
        elif text.count(":") in (1, 2):
            settings[name] = text.split(":")
        else:
            faults.add(name, "should be LO:HI or LO:HI:STEP, as in 0:40", text)
    return faults.validate(ReadOptions, settings) or ReadOptions()


def _check_outputs(options: EquateOptions) -> None:
    inputs = [file for file in options.files if file.exists()]
    for name, path in options.given(_ENDINGS).items():
        if path.exists() and any(path.samefile(file) for file in inputs):
            raise InputError(f"--{name} {path} would overwrite an input file. Give another name.")
        if path.suffix.lower() not in _ENDINGS[name] or path.is_dir():
            endings = " or ".join(_ENDINGS[name])
            raise InputError(f"--{name} {path} should name a file ending in {endings}.")
    if options.scenario and options.scenario.exists():
        raise InputError(f"{options.scenario} already exists. Give --scenario a new name.")
    if options.scenario and (options.real_scores or options.reverse):
        raise InputError(
            "--scenario needs scores on the steps, and equates X to Y. Drop one option."
        )


def _check_can_be_studied(data: Design, methods: dict[str, BuiltIn]) -> None:
    if not data.has_scores or any(isinstance(method, TrueScore) for method in methods.values()):
        raise InputError(
            "--scenario writes a study of frequency tables, which these data or true-score "
            "equating do not suit. Drop it; a scenario takes item parameters as x.file."
        )


def _deliver(comparison: Comparison, options: EquateOptions) -> None:
    if out := options.out:
        write_atomically(out, csv_text(comparison.table()))
        say("\n".join([comparison.details(), *comparison.notes, f"Wrote {out}."]))
    else:
        print(comparison)
    if figure := options.figure:
        kind = figure.suffix.removeprefix(".").lower()
        write_atomically(figure, comparison.figure().renderings([kind])[kind])
        say(f"Wrote {figure}.")
    if scenario := options.scenario:
        write_atomically(scenario, scenario_text(comparison, scenario.stem))
        say(f"Wrote {scenario}. To study the methods on such a test: simstudy run {scenario}")
