"""What a learner is made of, and so how it can be fitted."""

from collections.abc import Iterator
from typing import Any

from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter


def settings(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Every parameter at any depth, by its own name, even inside a frozen model."""
    if isinstance(estimator, FrozenEstimator):
        yield "estimator", estimator.estimator
        yield from settings(estimator.estimator)
    elif hasattr(estimator, "get_params"):
        for name, value in estimator.get_params().items():
            yield name.rpartition("__")[2], value
            if isinstance(value, FrozenEstimator):
                yield from settings(value.estimator)


def parts(estimator: Any) -> list[Any]:
    """The estimator and all those inside it."""
    return [estimator, *(value for _, value in settings(estimator) if hasattr(value, "fit"))]


def is_frozen(estimator: Any) -> bool:
    """Whether fitting leaves its classifier as it was. A frozen earlier step is no matter."""
    if isinstance(estimator, Pipeline):
        return is_frozen(estimator.steps[-1][1])
    if isinstance(estimator, VotingClassifier):
        return all(map(is_frozen, _members(estimator)))
    if isinstance(estimator, FrozenEstimator):
        return True
    return _is_search(estimator) and is_frozen(estimator.estimator)


def weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that takes weights to the classifier itself, if there is one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        # These hand every member the weights under this one name, which a pipeline refuses.
        keywords = set(map(weight_keyword, _members(estimator)))
        return "sample_weight" if keywords == {"sample_weight"} else None
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    passes_on = _is_search(estimator) or type(estimator) is RFE
    return weight_keyword(estimator.estimator) if passes_on else None


def needs_codes(estimator: Any) -> bool:
    """XGBoost learns only the classes 0, 1, 2 and so on, with none left out."""
    kinds = (kind for part in parts(estimator) for kind in type(part).__mro__)
    return not is_frozen(estimator) and any(k.__module__.startswith("xgboost.") for k in kinds)


def _is_search(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator | TunedThresholdClassifierCV):
        return False
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


def _members(ensemble: Any) -> list[Any]:
    members = [member for _, member in ensemble.estimators if member != "drop"]
    final = getattr(ensemble, "final_estimator", None)
    return members if final is None else [*members, final]
