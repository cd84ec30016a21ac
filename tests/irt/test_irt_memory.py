"""Long tests and large samples make few copies of anything large."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.generation.abilities import ScaledAbilities
from simstudy.generation.from_items import score_table
from simstudy.irt.generate import ResponseGenerator
from simstudy.irt.grids import normal_grid
from simstudy.irt.items import Items
from simstudy.irt.likelihood_2pl import Likelihood2pl
from simstudy.irt.patterns import Patterns
from simstudy.irt.responses import Responses
from simstudy.numerics.minimize import Evaluation, minimize

from item_support import fitted
from support import responses


def peak_bytes(work):
    work()  # so that compiling is not counted
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def alike(items):
    return Items.binary(np.ones(items), np.zeros(items), np.zeros(items))


@pytest.mark.parametrize(
    "work", [Patterns.of, lambda data: data.totals(np.arange(500))], ids=["patterns", "totals"]
)
def test_responses_are_not_copied(work):
    packed = np.random.default_rng(1).integers(256, size=(1, 125, 200_000), dtype=np.uint8)
    assert peak_bytes(lambda: work(Responses(packed, (2,) * 1000))) < packed.nbytes / 2


def test_a_generator_is_made_in_little_more_room_than_it_keeps():
    assert peak_bytes(lambda: ResponseGenerator.of(alike(1000))) < 30e6


def test_a_mixture_needs_no_table_of_scores_by_all_its_nodes():
    ability = ScaledAbilities(0, 1, mixture=[(1, mean / 10, 1) for mean in range(30)])
    table_bytes = 8 * 51 * len(ability.grid(50).nodes)
    assert peak_bytes(lambda: score_table(ability, alike(50))) < 0.6 * table_bytes


def test_the_solver_holds_few_matrices():
    size = 400

    def saddle(point, rows, with_hessian):  # it needs a ridge, and its first parameter is held
        hessian = np.diag(np.linspace(1, -1, size))[None]
        return Evaluation(np.zeros(1), np.zeros((1, size)), hessian)

    start = np.eye(1, size)
    assert peak_bytes(lambda: minimize(saddle, start, 1e-6, bound=1.0)) < 5.5 * 8 * size**2


def test_a_3pl_fit_holds_few_matrices():
    items = 150
    data = Responses.from_matrices(responses(np.random.default_rng(1), (1, 300), items, 0, 0.2))
    peak = peak_bytes(lambda: fitted(data, "3pl", (1.2, 1), (-1.4, 0.5), (0, 3), sandwich=True))
    assert peak < 6.5 * 8 * (3 * items) ** 2


def test_many_steep_items_are_summed_in_parts():
    """The information is checked against differences of the gradient, which needs no parts."""
    items, rng = 402, np.random.default_rng(1)
    slopes, difficulties = rng.uniform(6, 12, items), rng.uniform(-2, 2, items)
    correct = rng.logistic(size=(100, items)) < slopes * (rng.normal(size=(100, 1)) - difficulties)
    patterns = Patterns.of(Responses.from_matrices(correct[None]))
    likelihood = Likelihood2pl(patterns, correct.mean(axis=0)[None], normal_grid(items))
    point, rows = np.concatenate([slopes, -slopes * difficulties])[None], np.arange(1)
    assert peak_bytes(lambda: likelihood(point, rows, True)) < 100e6

    direction = rng.normal(size=2 * items)
    up, down = (likelihood(point + step * direction, rows, False) for step in (1e-5, -1e-5))
    change = (up.gradient - down.gradient) / 2e-5
    assert_allclose(likelihood(point, rows, True).hessian @ direction, change, atol=1e-6)
