"""A scenario whose population is the data that were just equated."""

import json
from typing import Any

from simstudy.conversion.comparison import Comparison
from simstudy.equating.methods import Recipe
from simstudy.equating.presmooth import LogLinear


def scenario_text(comparison: Comparison, name: str) -> str:
    """The counts are written out, so that the file stands alone and holds no examinee's record."""
    data = comparison.first.data
    samples = [group.sample for group in data.groups.values()]
    degree = min(6, *(scale.size - 1 for scale in data.scales.values()))
    lines = [
        f"name = {_toml(name)}",
        'description = "How the methods behave on a test like this one"',
        f'design = "{data.name}"',
        "seed = 1",
        "replications = 1000",
        f"anchor.internal = {_toml(samples[0].internal)}" * (data.name == "neat"),
        "\n# Samples are as large as the data's. To try other sizes:",
        "# [grid]\n# n = [250, 1000, 4000]",
    ]
    for label, result in comparison.results.items():
        method = result.method
        assert isinstance(method, Recipe)
        lines.append(f"\n[methods.{label}]")
        if not method.presmooth.has_joint_table:
            lines.append("# A table has no item responses, so presmoothing is log-linear here.")
            method = method.model_copy(update={"presmooth": LogLinear()})
        settings = method.model_dump(mode="json", exclude_none=True)
        lines += [f"{key} = {_toml(value)}" for key, value in settings.items()]
    lines += [
        '\n[table]\n# The population is these counts, smoothed. "none" takes them as they are.',
        f'presmooth = {{ model = "loglinear", degree = {degree} }}',
        *(f"range_{v} = {_toml([s.low, s.high, s.step])}" for v, s in data.scales.items()),
        "counts = [",
    ]
    for sample in samples:
        rows = sample.table[0].astype(int)
        nested = "[\n" + "".join(f"    {_toml(row.tolist())},\n" for row in rows) + "  ]"
        lines.append(f"  {nested if len(sample.scales) == 2 else _toml(rows[:, 0].tolist())},")
    return "\n".join(filter(None, lines)) + "\n]\n"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
