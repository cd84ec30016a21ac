"""Shared by the tests of item response models: short cuts, and definitions written out plainly."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scipy.special import expit, softmax

import simstudy as ss
from simstudy.irt.calibrate import calibrate
from simstudy.irt.item_set import ItemSet, ScaleLink
from simstudy.irt.layout import ItemLayout
from simstudy.irt.models import Guessing, Logistic
from simstudy.irt.specification import Specification
from simstudy.numerics.estimate import Estimate, Source

SOURCE = Source(0, 0)


def fitted(responses, *specification, sandwich=False, **options):
    """One group's fit, as plain arrays."""
    found = calibrate(responses, Specification(*specification, **options), sandwich, [SOURCE])
    kinds = found.items.slopes, found.items.intercepts, found.items.guessing
    return SimpleNamespace(
        items=found.items,
        parameters=found.items.values,
        root=np.hstack([kind.loadings[SOURCE] for kind in kinds]),
        log_likelihood=found.log_likelihood,
        status=found.items.slopes.status,
    )


def uncertain(values, loadings=None):
    """By default each of the (1, k) values has a standard normal of its own."""
    if loadings is None:
        loadings = np.eye(values.shape[1])[None]
    return Estimate(values, {SOURCE: loadings}, np.zeros(len(values), dtype=np.uint8))


def binary_items(parameters, items):
    """From an estimate of the slopes, the intercepts and any logits of guessing."""
    model = Guessing() if parameters.value.shape[1] == 3 * items else Logistic()
    return ItemSet.of(ItemLayout.of((model,) * items), parameters)


def plain_probabilities(model, a, b, c, abilities):
    """(categories, abilities), for one item with the thresholds b."""
    logits = a * (np.asarray(abilities) - np.asarray(b)[:, None])
    zeros = np.zeros((1, logits.shape[1]))
    if model == "gpcm":
        return softmax(np.vstack([zeros, logits.cumsum(axis=0)]), axis=0)
    return -np.diff(np.vstack([zeros + 1, c + (1 - c) * expit(logits), zeros]), axis=0)


def plain_items(layout, values):
    """The model, a, b and c of each item, from one row of parameters."""
    intercepts = np.split(values[layout.intercepts], layout.first_thresholds[1:])
    guessing = iter(values[layout.guessing])
    items = []
    for model, a, d in zip(layout.models, values[layout.slopes], intercepts, strict=True):
        c = 0.0
        if model.guesses:
            g = next(guessing)
            c = g**2 / (1 + g**2) if model.squared else expit(g)
        items.append((model.name, a, -d / a, c))
    return items


def plain_log_likelihoods(items, x, nodes, weights):
    """Each examinee's, with NaN for an item not given."""
    logs = np.zeros((len(x), len(nodes)))
    for item, scores in zip(items, x.T, strict=True):
        given = ~np.isnan(scores)
        chances = np.maximum(plain_probabilities(*item, nodes), 1e-300)
        logs[given] += np.log(chances)[scores[given].astype(int)]
    highest = logs.max(axis=1, keepdims=True)
    return np.log(np.exp(logs - highest) @ weights) + highest[:, 0]


def random_items(rng, models, categories):
    """`models` has a name for each item."""
    return [
        (
            model,
            rng.uniform(0.8, 1.6),
            rng.normal(0, 0.5) + np.linspace(-1, 1, count + 1)[1:-1] * 1.7,
            rng.uniform(0.12, 0.25) if model == "3pl" else 0.0,
        )
        for model, count in zip(models, categories, strict=True)
    ]


def answers(rng, items, abilities):
    """(examinees, items) scores, made without the product's generator."""
    columns = [
        np.sum(rng.random(len(abilities)) > plain_probabilities(*item, abilities).cumsum(0)[:-1], 0)
        for item in items
    ]
    return np.stack(columns, axis=1)


def moved_along(data, model, moves):
    """A batch whose fits are those of `data` under `model`, moved along their own loadings.

    `moves(estimate)` gives the estimate to put in the place of each.
    """
    fits = [model.fit(group).calibrated for group in data.groups.values()]
    moved = []
    for fit in fits:
        kinds = map(moves, (fit.items.slopes, fit.items.intercepts, fit.items.guessing))
        link = fit.link and ScaleLink(*map(moves, fit.link))
        moved.append(replace(fit, items=ItemSet(fit.items.layout, *kinds), link=link))
    count = len(moved[0].items.values)
    samples = [
        replace(
            sample, counts=np.broadcast_to(sample.counts[:1], (count, *sample.counts.shape[1:]))
        )
        for sample in data.samples
    ]
    calibrator = model.calibrator
    for sample, fit in zip(samples, moved, strict=True):
        fit = replace(fit, log_likelihood=None)
        sample.shared(calibrator, lambda fit=fit: fit)
    if isinstance(data, ss.Neat):
        pair = tuple(replace(fit, log_likelihood=None) for fit in moved)
        samples[0].shared((calibrator, model.calibration, samples[1]), lambda: pair)
    return type(data)(*samples)
