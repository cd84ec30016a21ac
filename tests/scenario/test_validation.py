"""A slice of analysis/validate_standard_errors.py, and the truths that it rests on."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import simstudy as ss
from simstudy.generation.sampler import Sampler
from simstudy.generation.streams import StratifiedStream
from simstudy.results.inventory import Inventory
from simstudy.results.store import RunFolder
from simstudy.running.schedule import Schedule, Shard

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "analysis" / "validate_standard_errors.py"))
KERNEL_AND_CEF = {"loglinear": {"method": "kernel"}, "cef": {"method": "cef"}}


def irt(model):
    return {model: {"method": "kernel", "presmooth": model}}


def missed(study, folder):
    cells = SCRIPT["cells"](SCRIPT["Study"](*study), 500, folder, jobs=1, progress=False)
    return SCRIPT["missed"](cells)


@pytest.mark.parametrize(
    "study",
    [
        ("30 items, 3PL, skewed", "eg", KERNEL_AND_CEF, [50, 5000]),
        ("10 items, 2PL", "internal", {"loglinear": {"method": "kernel"}}, [100]),
        ("heaped table", "sg", KERNEL_AND_CEF, [1000]),
        ("20 items, 3PL", "internal", irt("2pl"), [250]),
        ("30 items, 3PL, skewed", "eg", irt("rasch"), [1000]),
        (
            "9 items, GPCM",
            "external",
            SCRIPT["linked_methods"]({"model": "gpcm"}, ["haebara"]),
            [250],
        ),
    ],
    ids=lambda study: f"{study[0]}-{study[1]}-{next(iter(study[2]))}",
)
def test_the_default_errors_are_within_their_ranges(study, tmp_path):
    assert missed(study, tmp_path).empty


@pytest.mark.parametrize(
    "study",
    [
        ("30 items, 3PL, skewed", "eg", {"cef": {"covariance": "sandwich"}}, [50]),
        (
            "heaped table",
            "sg",
            {"kernel": {"presmooth": {"covariance": "model"}}},
            [1000],
        ),
    ],
    ids=["cef", "loglinear"],
)
def test_the_same_check_finds_the_textbooks_errors_out_of_range(study, tmp_path):
    assert len(missed(study, tmp_path)) == 1


def test_a_misfitting_models_own_value_against_the_exact_pattern_probabilities():
    """With five items, a sample can have every response pattern in its exact proportion."""
    settings = {"items": {"count": 5, "model": "3pl"}, "y": {"shift": 0.5}}
    settings |= {"ability": {"mixture": [[3, -0.5, 0.6], [1, 1.3, 0.5]]}, "methods": {"mean": {}}}
    sampler = Sampler(ss.Scenario(settings).conditions[0].blueprint)
    patterns = (np.arange(32)[:, None] >> np.arange(5)) & 1
    samples = []
    for form, group in zip("xy", sampler.blueprint.mechanism.abilities, strict=True):
        nodes, weights = group.grid(5)
        wrong, right = (
            sampler.items[form].curves(nodes).probabilities.reshape(5, 2, -1).swapaxes(0, 1)
        )
        chances = np.exp(patterns @ np.log(right) + (1 - patterns) @ np.log(wrong)) @ weights
        samples.append(
            ss.from_responses(np.repeat(patterns, np.rint(4e5 * chances).astype(int), 0))
        )
    for model in "rasch", "2pl":
        method = ss.Kernel(presmooth=model)
        own = method.apply(sampler.expected(), np.arange(6.0))["equated"].value[0]
        exact = ss.equate(ss.EquivalentGroups(*samples), method)
        error_of_a_plain_sample = exact.asee * np.sqrt(4e5 / 2**18)
        assert np.all(np.abs(own - exact.equated) < error_of_a_plain_sample / 2)


def test_stratified_words_fill_every_stratum_and_items_are_unrelated():
    words = StratifiedStream(1).words(2 * 256 * 400)
    assert np.all(np.sort(words.reshape(-1, 256) >> 24, axis=1) == np.arange(256))
    first, second = words.reshape(2, -1) / 2**32
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.01
    assert abs(np.corrcoef(first, np.arange(len(first)) % 256)[0, 1]) < 0.01


def test_a_time_limit_does_not_cut_short_the_large_sample(tmp_path):
    scenario = ss.Scenario(time_limit=0.01, replications=1, methods=irt("rasch"))
    schedule = Schedule(scenario, Inventory(RunFolder(tmp_path), scenario.manifest()))
    limits = {
        task.is_population: task.time_limit for task in schedule.tasks(Shard()) if task.methods
    }
    assert limits == {True: None, False: 0.01}
