"""The forecast's arithmetic. benchmarks/forecast.py sets it against the clock."""

import numpy as np
import pytest

import simstudy as ss
from simstudy.running import pilot


def test_costs_that_multiply_are_scaled_up_exactly_from_a_few_conditions():
    grid = {"n": [100, 300, 50_000], "items.count": [5, 20, 200], "seed": list(range(1, 9))}
    cases = [{"y.shift": 0, "replications": 10}, {"y.shift": 1, "replications": 700}]
    manifest = ss.Scenario(grid=grid, cases=cases, methods={"mean": {}}).manifest()

    def cost(condition):
        each = condition.levels["n"] * condition.levels["items.count"] ** 2
        return condition.replications["mean"] * np.array([each, 1, condition.levels["n"]])

    chosen = pilot._chosen(manifest)
    assert len(set(chosen)) == 24
    assert manifest.conditions[chosen[0]].levels.items() >= {("n", 50_000), ("items.count", 200)}
    total = pilot._total(manifest, {place: cost(manifest.conditions[place]) for place in chosen})
    assert total == pytest.approx(sum(map(cost, manifest.conditions)), rel=1e-6)


def test_a_slow_method_is_called_little_and_its_waiting_is_counted(here):
    def slow(data, scores):
        import time

        with (here / "calls").open("a") as file:
            file.write(".")
        time.sleep(3.1)
        if data["x"].counts[0, 0] % 1 == 0:
            raise ValueError("never mind")
        return scores

    found = pilot.pilot(ss.Scenario(replications=100, methods={"slow": slow}), here / "run", print)
    assert (here / "calls").read_text() == ".."  # its own truth, and one replication
    assert found.computing > 100 * 3.1
    assert found.worker_memory > 50e6
    assert found.failures["slow raised ValueError: never mind"] == 1
