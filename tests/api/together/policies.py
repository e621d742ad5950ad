"""What a policy file says to do, read as the manual describes the format."""

import re

import numpy as np
from scipy.special import expit, softmax

from tests.api.together.cases import NAMED, cost_array


def probabilities(policy, cases):
    scores = np.column_stack([cases[column] for column in policy["model"]["columns"]])
    if scaling := policy["scaling"]:
        logs = np.log(np.maximum(scores, scaling["floor"]))
        scores = softmax(logs / scaling["temperature"] + scaling["biases"], axis=1)
    for k, curve in enumerate(policy["calibration"] or ()):
        score = np.clip(scores[:, k], 1e-12, 1 - 1e-12)
        line = np.interp(np.log(score / (1 - score)), curve["knots"], curve["log_odds"])
        scores[:, k] = expit(line + sum(shift(one, k, cases) for one in policy["shifts"] or ()))
    found = scores if scores.shape[1] > 1 else np.column_stack([scores, 1 - scores])
    found = found * [(policy["class_factors"] or {}).get(label, 1) for label in cases.classes]
    return found / found.sum(axis=1, keepdims=True)


def shift(one, k, cases):
    values = cases[one["column"]]
    if "segments" in one:
        return np.array([one["segments"][k].get(value, 0) for value in values])
    scale = np.log if one["log"] else np.asarray
    inside = np.clip(values, one["low"], one["high"])
    return one["slopes"][k] * (scale(inside) - scale(one["centre"]))


def expected_usage(text, chances, cases):
    """How far each action is expected to take each case towards breaking a requirement."""
    left, sign, bound = text.rsplit(" ", 2)
    form, first, second = re.findall(r"(\w+)\((\w+)(?:, \w+=(\w+))?", NAMED.get(left, left))[0]
    action = cases.assignment(cases.actions.index(first if form == "share" else second))
    share = float(bound.rstrip("%")) / 100
    if form == "total":
        usage = action * cases[first][:, None]
    elif form == "rate":
        usage = action * (chances[:, [cases.classes.index(first)]] - share)
    else:
        usage = (action - share) * (chances[:, [cases.classes.index(second)]] if second else 1)
    return -usage if sign == ">=" else usage


def preferences(policy, cases):
    """What each action is believed to cost in each case, and what breaks ties in a queue."""
    columns = policy["model"]["columns"]
    if policy["rule"] == "predicted":
        return -cases.named(columns[0]), np.zeros(len(cases))
    score = cases[columns[0]] if len(columns) == 1 else np.zeros(len(cases))
    cut = policy["threshold"]
    if cuts := policy["cut_offs"]:
        cut = [cuts["segments"].get(value, cuts["common"]) for value in cases[cuts["column"]]]
    if cut is not None:
        flagged = score >= np.array(cut, dtype=float)
        # The highest scores gain most from being flagged, and the lowest from being passed.
        return np.column_stack([np.where(flagged, -1 - score, 2 - score), 0 * score]), score
    chances = probabilities(policy, cases)
    costs = np.einsum("nk,nka->na", chances, cost_array(policy["costs"], cases.rows))
    for text, price in zip(policy["requirements"] or (), policy["prices"] or (), strict=False):
        costs += price * expected_usage(text, chances, cases)
    return costs + (policy["action_prices"] or 0), score
