"""The names that pickles give to this package's classes, wherever their code lies.

Users keep pickles for years. Never drop a name here, and where a class gains an attribute, give it
a default for the pickles that lack it.
"""

import copyreg
from typing import Any

from countcost.learn.compare import candidates, encoding, features
from countcost.learn.estimators import fits, post_processing, scoring, training_time

_PUBLIC = (
    post_processing.ExpectedCostClassifier,
    post_processing.ThresholdClassifier,
    training_time.MetaCostClassifier,
    training_time.ResampledClassifier,
    training_time.WeightedClassifier,
)
_PRIVATE: dict[str, type] = {
    "CostScorer": scoring.CostScorer,
    "Encoder": encoding.Encoder,
    "Levels": encoding.Levels,
    "OneClass": fits.OneClass,
    "PlainClassifier": training_time.PlainClassifier,
    "Renumbered": fits.Renumbered,
    "TableReader": features.TableReader,
    "ToPandas": candidates.ToPandas,
    "_Bins": encoding._Bins,
    "_Scale": encoding._Scale,
}
BY_NAME = {kind.__name__: kind for kind in _PUBLIC} | _PRIVATE


def _restore(name: str) -> Any:
    """An empty object for a pickle to fill. It is `countcost.learn._restore` for good."""
    return object.__new__(_PRIVATE[name])


def _reduce(value: Any) -> Any:
    name = next(name for name, kind in _PRIVATE.items() if kind is type(value))
    return _restore, (name,), value.__getstate__()


for _public in (*_PUBLIC, _restore):
    _public.__module__ = "countcost.learn"
for _private in _PRIVATE.values():
    copyreg.pickle(_private, _reduce)
