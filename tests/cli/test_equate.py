"""`simstudy equate`, on every stored case that is a table of counts or responses."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import simstudy as ss

from support import REFERENCE, cases, simstudy

EG = [REFERENCE / "synthetic" / "ke_eg_seed" / f"{name}.csv" for name in "xy"]
NEAT = [REFERENCE / "synthetic" / "ke_pse_internal" / f"{name}.csv" for name in "pq"]


def arguments(case):
    """The command line that a user would type for the case."""
    design, smoothing, way = case["design"].lower(), case["presmoothing"], case.get("method")
    words = [case.folder / file for file in case["inputs"].values()]
    if design == "neat":
        design = "chained" if way == "chained" else "poststratified"
        internal = case["anchor"] == "internal" and smoothing.get("structural_zeros_excluded", True)
        words += ["--anchor", "internal" if internal else "external"]
    words += [
        "--design",
        design,
        "--presmooth",
        smoothing["model"].lower().replace("mixed", "gpcm"),
    ]
    words += ["--weight", case.get("weight_p", case.get("weight_first", 0.5))]
    words += ["--method", way if way in ("tucker", "levine") else case.get("type", "kernel")]
    words += ["--slope-prior", "none"] * (smoothing["model"] == "3PL")
    if "item_curve" in smoothing:
        words += ["--scale-linking", "mean-mean"]
    if smoothing["model"] != "none":
        words += ["--covariance", "model"]
    for name, (low, high) in case["score_range"].items():
        words += [f"--range-{'anchor' if name == 'a' else name}", f"{low}:{high}"]
    if "terms" in smoothing:
        first, last = (np.array(list(smoothing["terms"].values())[i]) for i in (0, -1))
        words += [
            "--degree",
            first[:, 0].max(),
            "--degree-y",
            last[:, int(design in ("sg", "cb"))].max(),
        ]
        words += ["--degree-anchor", first[:, -1].max()] * (case["design"] == "NEAT")
        words += [f"--cross={t[0]},{t[1]}" for t in first if len(t) == 2 and t.all()]
    if rule := case.get("bandwidth"):
        given = ",".join(str(rule["h"][m]) for m in ("x", "y", "ap", "aq") if m in rule["h"])
        words += ["--bandwidth", given if rule["rule"] in ("fixed", "pen1+pen2") else rule["rule"]]
        words += ["--kernel", case["kernel"]["name"]]
    return words


@pytest.mark.parametrize("case", cases("kernel", "classical"), ids=str)
def test_reference_cases(cli, tmp_path, case):
    cli("equate", *arguments(case), "--out", tmp_path / "out.csv")
    found, limits = pd.read_csv(tmp_path / "out.csv"), case["tolerance"]["peer_conventions"]
    expected = case.table("textbook" if case.has("textbook") else "expected")
    assert_allclose(
        found[["score", "equated"]], expected[["score", "equated"]], atol=limits["equated"], rtol=0
    )
    for ours, theirs in ("asee", "se"), ("asee_mod", "se_h_estimated"):
        if theirs in expected:
            assert_allclose(found[ours], expected[theirs], rtol=limits.get("se_relative", 1e-5))


def test_cef_in_reverse(cli, tmp_path):
    folder = REFERENCE / "cef" / "neat_internal_z2"
    options = (
        "--design chained --method cef --anchor internal --range-x 0:48 --range-y 0:48 --reverse"
    )
    cli(
        "equate",
        folder / "x.csv",
        folder / "y.csv",
        *options.split(),
        "--covariance",
        "sandwich",
        "--out",
        tmp_path / "out.csv",
    )
    found, expected = (
        pd.read_csv(tmp_path / "out.csv"),
        pd.read_csv(folder / "expected_reverse.csv"),
    )
    assert_allclose(found[["equated", "asee"]], expected[["equated", "se"]], atol=1e-6)


def test_the_terminal_shows_everything_and_loads_no_heavy_library():
    done = simstudy("equate", *EG, env={"PYTHONPROFILEIMPORTTIME": "1"})
    for expected in ("h_x = 0.5951", "deviance_y", "percent relative error", "asee_mod", "sparse"):
        assert expected in done.stdout
    assert "The range of x, 0:30, is inferred" in done.stderr
    assert not [
        heavy for heavy in ("numba", "matplotlib", "scipy.stats") if f" {heavy}\n" in done.stderr
    ]


def test_methods_side_by_side_with_a_bootstrap_and_a_figure(cli, here):
    options = "--design chained --anchor internal --method kernel,equipercentile --method cef"
    cli(
        "equate", *NEAT, *options.split(), "--bootstrap", 400, "--out", "a.csv", "--figure", "a.svg"
    )
    table = pd.read_csv("a.csv").query("examinees > 30").set_index(["method", "score"])
    cef = table.loc["cef"]
    assert_allclose(cef.difference, cef.equated - table.equated["kernel"], atol=1e-9)
    assert_allclose(cef.bootstrap_se, cef.asee, rtol=0.12)
    assert cef.seed.isna().all()
    assert (table.seed["equipercentile"] > 0).all()
    assert (here / "a.svg").read_text().startswith("<?xml")


@pytest.mark.parametrize("shape", ["counts", "responses", "real"])
def test_the_bootstrap_is_seeded_and_agrees_with_the_delta_method(shape):
    files = [REFERENCE / "synthetic" / "irt_eg_2pl" / f"{name}.csv" for name in "xy"]
    sources = files if shape == "responses" else [pd.read_csv(file).sum(axis=1) for file in files]
    method = ss.Kernel(presmooth="2pl") if shape == "responses" else ss.Linear()
    result = ss.equate(ss.read("eg", *sources, real_scores=shape == "real"), method)
    se = result.bootstrapped(500, seed=3).resampled.se
    assert_allclose(se, result.asee, rtol=0.12)
    first, again, other = (result.bootstrapped(9, seed).resampled.se.tolist() for seed in (3, 3, 4))
    assert first == again != other
    assert "<table>" in result._repr_html_()


def test_one_more_command_makes_the_data_a_study(cli, here):
    options = (
        "--design poststratified --anchor internal --method kernel,levine --scenario mine.toml"
    )
    cli("equate", *NEAT, *options.split())
    cli("run", "mine.toml", "--replications", 20, "--jobs", 1, "--no-report")
    summary = ss.Run("runs/mine").summary().query("method == 'levine'")
    data = ss.read("neat", *NEAT, internal=True)
    own = ss.Run("runs/mine", "own").summary().query("method == 'levine'").truth
    assert_allclose(own, ss.equate(data, ss.Levine()).equated, atol=1e-7)
    assert set(summary.replications) == {20}


def test_an_output_never_overwrites_an_input(cli, here):
    shutil.copyfile(EG[0], "x.csv")
    link = os.link if os.name == "nt" else os.symlink  # the latter needs a privilege on Windows
    link("x.csv", "link.csv")
    for out in "x.csv", "link.csv", here / "x.csv":
        assert "overwrite an input" in cli("equate", "x.csv", EG[1], "--out", out, code=2).err
    assert (here / "x.csv").read_bytes() == EG[0].read_bytes()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--design chaned", 'did you mean "chained"'),
        ("--method kernal", 'did you mean "kernel"'),
        ("--bandwidth -1", "--bandwidth"),
        ("--bandwidth 1,2,3", "one each for x, y"),
        ("--degree 0", "--degree"),
        ("--cross 1", "--cross"),
        ("--weight 2", "--weight"),
        ("--range-x 30", "LO:HI"),
        ("--range-x 0:1e9", "limit"),
        ("--range-x 0:20", r"x.csv, row 23, column score: the score 21 is outside"),
        ("--anchor internal", "needs --design chained"),
        ("--presmooth 2pl", "needs item responses"),
        ("--real-scores", "cef or a moment method"),
        ("--design sg", "needs one file"),
        ("--bootstrap 1000000000", "100,000"),
    ],
)
def test_bad_options(cli, options, complaint):
    assert complaint in cli("equate", *EG, *options.split(), code=2).err


def test_the_item_response_options_reach_the_model(cli, tmp_path):
    files = [REFERENCE / "synthetic" / "link_3pl" / f"{name}.csv" for name in "pq"]
    options = "--design poststratified --presmooth 3pl --intercept-prior=1,0.5 --covariance model"
    cli("equate", *files, *options.split(), "--out", tmp_path / "out.csv")
    model = ss.Irt(model="3pl", intercept_prior=(1, 0.5), covariance="model")
    method = ss.Kernel(presmooth=model, link="poststratified")
    expected = ss.equate(ss.read("neat", *files, items="*"), method).table()
    columns = ["equated", "asee"]
    assert_allclose(pd.read_csv(tmp_path / "out.csv")[columns], expected[columns])
