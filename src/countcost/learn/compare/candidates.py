"""What `train` compares: each model under each method."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import polars as pl
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from countcost.api.to_pandas import to_pandas
from countcost.core.errors import InputError, Notice, join_words, listing, quote, suggest
from countcost.learn.compare.encoding import Encoder
from countcost.learn.estimators.base import CostClassifier
from countcost.learn.estimators.parts import is_frozen, weight_keyword
from countcost.learn.estimators.post_processing import ExpectedCostClassifier, ThresholdClassifier
from countcost.learn.estimators.row_costs import RowCosts
from countcost.learn.estimators.training_time import (
    MetaCostClassifier,
    PlainClassifier,
    ResampledClassifier,
    WeightedClassifier,
)

Models: TypeAlias = str | Iterable[str] | Mapping[str, Any] | None

# The most rows that a tree of the forest, and a bootstrap fit of MetaCost, learn from. This bounds
# the time on large tables.
_TREE_ROWS, _BOOTSTRAP_ROWS = 10_000, 2_500
_BAGS, _BAGGED_TREES, _BAGGED = 5, 20, ("resampled", "metacost")
_READ_TEXT = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)

# Given the share of the rows for a member. The settings are the usual ones, fitted to no table.
MODELS: dict[str, Callable[[float], Any]] = {
    "logistic": lambda _: make_pipeline(Encoder("clipped"), LogisticRegression(max_iter=1_000)),
    # On indicators, one for each column, this is naive Bayes for categories.
    "naive_bayes": lambda _: make_pipeline(Encoder("binned"), MultinomialNB()),
    "forest": lambda share: make_pipeline(
        Encoder("scaled"),
        RandomForestClassifier(min_samples_leaf=5, max_samples=share if share < 1 else None),
    ),
    "boosting": lambda _: make_pipeline(
        Encoder("scaled"), HistGradientBoostingClassifier(max_depth=3, early_stopping=False)
    ),
    # A tree with pure leaves has only the probabilities 0 and 1, which no cost moves.
    "tree": lambda _: make_pipeline(Encoder("scaled"), DecisionTreeClassifier(min_samples_leaf=20)),
}
_USUAL = ("logistic", "naive_bayes", "forest", "boosting")
# Simplest first, since the first of equally cheap candidates wins.
METHODS: dict[str, type[CostClassifier]] = {
    "plain": PlainClassifier,
    "expected_cost": ExpectedCostClassifier,
    "threshold": ThresholdClassifier,
    "weighted": WeightedClassifier,
    "resampled": ResampledClassifier,
    "metacost": MetaCostClassifier,
}


def chosen(given: str | Iterable[str] | None, known: Collection[str], what: str) -> list[str]:
    """Some of the known names, in their usual order; all of them if none is given."""
    if given is None:
        return list(known)
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items or not all(isinstance(item, str) for item in items) or hasattr(given, "fit"):
        own = ", or a dict of your own estimators by name" if what == "model" else ""
        raise InputError(f"Name at least one {what} from {listing(known)}{own}.")
    names = [name.strip() for item in items for name in str(item).split(",")]
    for name in names:
        if name not in known:
            raise InputError(f"There is no {what} {quote(name)}. {suggest(name, known)}")
    return [name for name in known if name in names]


def learners(models: Models, rows: int, as_pandas: bool) -> dict[str, Any]:
    """Each model as an estimator that takes the table's features."""
    if not isinstance(models, Mapping) or not models:
        names = chosen(_USUAL if models is None else models, MODELS, "model")
        models = {name: name for name in names}
    found = {}
    for name, model in models.items():
        if isinstance(model, str):
            first, *others = chosen(model, MODELS, "model")
            if others:
                raise InputError(f"The model {quote(name)} is {quote(model)}. Give each a name.")
            found[str(name)] = MODELS[first](min(_TREE_ROWS / rows, 1.0))
        elif isinstance(model, type) or not hasattr(model, "fit") or not is_classifier(model):
            raise InputError(
                f"The model {quote(name)} is {quote(model)}. Give a scikit-learn classifier, such "
                f"as LogisticRegression(), or one of {listing(MODELS)}."
            )
        elif is_frozen(model):
            raise InputError(
                f"The model {quote(name)} is frozen, so it cannot be trained in each fold. Give "
                "it unfrozen, or give its predictions for new cases to evaluate."
            )
        else:
            found[str(name)] = _fed(clone(model), as_pandas)
    return found


def _fed(model: Any, as_pandas: bool) -> Any:
    """A model that encodes text itself gets the columns; any other gets them encoded."""
    if not any(isinstance(part, _READ_TEXT) for part in model.get_params().values()):
        return Pipeline([("encoder", Encoder()), ("model", model)])
    if not as_pandas:
        return model
    return Pipeline([("frame", FunctionTransformer(ToPandas())), ("model", model)])


@dataclass(frozen=True)
class ToPandas:
    """`to_pandas` as a class, since a function would be pickled by its module."""

    def __call__(self, frame: pl.DataFrame) -> Any:
        return to_pandas(frame)


def _for_bagging(learner: Any, rows: int) -> Any:
    """The built-in forest needs fewer trees where several fits of it are averaged."""
    is_built_in = isinstance(learner, Pipeline) and isinstance(learner[0], Encoder)
    if not is_built_in or "randomforestclassifier" not in learner.named_steps:
        return learner
    fewer = {"randomforestclassifier__n_estimators": _BAGGED_TREES}
    return clone(learner).set_params(**fewer) if rows > _BOOTSTRAP_ROWS else learner


def candidates(
    models: Mapping[str, Any], methods: str | Iterable[str] | None, rows: RowCosts, **shared: Any
) -> tuple[dict[str, dict[str, CostClassifier]], list[Notice]]:
    """By model and method, the unfitted classifiers that apply, and a note of those that don't."""
    settings: dict[str, dict[str, Any]] = {
        "resampled": {"n_estimators": _BAGS},
        "metacost": {"max_samples": min(_BOOTSTRAP_ROWS / len(rows.actual), 1.0)},
    }
    found: dict[str, dict[str, CostClassifier]] = {}
    skipped: dict[str, dict[str, None]] = {}
    wanted = chosen(methods, METHODS, "method")
    for name, learner in models.items():
        for method in wanted:
            if (reason := _obstacle(method, name, learner, rows)) is None:
                own = _for_bagging(learner, len(rows.actual)) if method in _BAGGED else learner
                made = METHODS[method](own, rows.costs, **shared, **settings.get(method, {}))
                found.setdefault(name, {})[method] = made
            # Nobody expects a threshold among three classes or actions, unless they asked for it.
            elif methods is not None or method != "threshold":
                skipped.setdefault(reason, {})[method] = None
    notes = [f"{join_words(names)}, since {reason}" for reason, names in skipped.items()]
    if not found:
        raise InputError(f"Cannot use {'; nor '.join(notes)}. Choose another method.")
    return found, [Notice("method_skipped", f"Skipped {note}.") for note in notes]


def _obstacle(method: str, name: str, learner: Any, rows: RowCosts) -> str | None:
    if method == "threshold" and rows.flagging is None:
        return "there are more than two classes or actions"
    if method in ("weighted", "resampled") and rows.out_of_reach:
        return f"a model of the classes can never choose {listing(rows.out_of_reach)}"
    if method == "weighted" and weight_keyword(learner) is None:
        return f"{quote(name)} takes no sample_weight"
    return None
