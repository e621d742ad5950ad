"""The classifiers, against known answers and scikit-learn's own parts."""

import warnings

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import countcost as cc
from countcost import Costs, InputError
from countcost.learn import (
    ExpectedCostClassifier,
    MetaCostClassifier,
    ResampledClassifier,
    ThresholdClassifier,
    WeightedClassifier,
)

TRAINING_TIME = [WeightedClassifier, ResampledClassifier, MetaCostClassifier]
ALL = [*TRAINING_TIME, ExpectedCostClassifier, ThresholdClassifier]
FIVE, BY_AMOUNT = Costs.binary(fn=5, fp=1), Costs.binary(fn="amount", fp=2)
REVIEW = Costs(
    {1: {"pass": "amount", "review": 1, "stop": 0}, 0: {"pass": 0, "review": 1, "stop": 6}}
)
P18 = np.zeros((100, 1)), (np.arange(100) < 10).astype(int), Costs.binary(fn=4, fp=1)


@pytest.mark.parametrize(
    ("classifier", "settings"),
    [(c, {}) for c in ALL]
    + [(ResampledClassifier, {"sampling": s}) for s in ("over", "rejection")],
)
def test_p18_costs_applied_once_flag_nobody(classifier, settings):
    X, y, costs = P18
    model = classifier(LogisticRegression(), costs, **settings).fit(X, y)
    assert cc.confusion(y, model.predict(X)).total_cost(costs) == 40


@pytest.mark.parametrize("inner", [WeightedClassifier, ResampledClassifier])
def test_p18_costs_applied_twice_flag_everybody_with_a_warning(inner):
    X, y, costs = P18
    nested = make_pipeline(StandardScaler(), inner(LogisticRegression(), costs))
    with pytest.warns(UserWarning, match=f"applied twice.*{inner.__name__}"):
        model = ExpectedCostClassifier(nested, costs, calibrate=False).fit(X, y)
    assert cc.confusion(y, model.predict(X)).total_cost(costs) == 90


def test_class_weight_is_a_second_cost_unless_calibration_undoes_it():
    X, y, costs = P18
    tilted = LogisticRegression(class_weight="balanced")
    with pytest.warns(UserWarning, match="twice.*class_weight='balanced'"):
        WeightedClassifier(tilted, costs).fit(X, y)
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = ExpectedCostClassifier(tilted, costs).fit(X, y)
    assert model.predict_proba(X)[0, 1] == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize("classifier", ALL)
def test_every_method_comes_near_the_best_possible_cost(classifier, payments):
    X, y, _ = payments(2000)
    new, _, chance = payments(5000, seed=1)
    labels = np.where(y, "bad", "good")
    model = classifier(LogisticRegression(), FIVE, positive="bad").fit(X, labels)
    cost = np.where(model.predict(new) == "bad", 1 - chance, 5 * chance).mean()
    assert cost < 1.03 * np.minimum(1 - chance, 5 * chance).mean()


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("searched", [False, True])
def test_weights_reach_the_end_of_a_pipeline(routing, searched, payments):
    X, y, _ = payments()
    weights = np.where(y, X.amount, 2)
    scaled = StandardScaler().fit_transform(X[["risk"]])
    by_hand = LogisticRegression().fit(scaled, y, sample_weight=weights / weights.mean())
    inner = make_pipeline(StandardScaler(), make_pipeline(LogisticRegression()))
    if searched:
        inner = GridSearchCV(inner, {"standardscaler__copy": [True]}, cv=2)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = WeightedClassifier(inner, BY_AMOUNT, ignore="amount").fit(X, y)
        assert model.predict_proba(X[["risk"]]) == pytest.approx(by_hand.predict_proba(scaled))


def test_each_new_case_is_decided_by_its_own_amount(payments):
    X, y, _ = payments()
    model = ExpectedCostClassifier(LogisticRegression(), REVIEW, ignore="amount").fit(X, y)
    new = pl.DataFrame(payments(seed=1)[0].to_dict("list"))
    p = model.predict_proba(new)[:, 1]
    each = [p * new["amount"].to_numpy(), np.ones(len(p)), 6 * (1 - p)]
    expected = np.array(["pass", "review", "stop"])[np.argmin(each, axis=0)]
    assert model.predict(new).tolist() == expected.tolist()
    assert len(set(expected)) == 3


def test_calibration_repairs_an_overconfident_learner(payments):
    X, y, _ = payments(3000)
    new, _, chance = payments(seed=1)
    repeated = [np.tile(table[["risk"]], 6) for table in (X, new)]
    errors = [
        np.abs(model.fit(repeated[0], y).predict_proba(repeated[1])[:, 1] - chance).mean()
        for model in (ExpectedCostClassifier(GaussianNB(), FIVE), GaussianNB())
    ]
    assert errors[0] < 0.02 and errors[1] > 0.1


@pytest.mark.parametrize("classifier", [ExpectedCostClassifier, ThresholdClassifier])
def test_a_learner_that_memorises_is_judged_on_held_out_scores(classifier):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(500, 3)), (random.random(500) < 0.4).astype(int)
    assert classifier(DecisionTreeClassifier(), FIVE).fit(X, y).predict(X).all()


@pytest.mark.parametrize(
    ("learner", "method"),
    [(LogisticRegression(), "predict_proba"), (RidgeClassifier(), "decision_function")],
)
def test_the_threshold_is_the_one_that_evaluate_tunes(learner, method, payments):
    X, y, _ = payments()
    labels, cv = np.where(y, "bad", "good"), StratifiedKFold(4)
    held = cross_val_predict(learner, X, labels, cv=cv, method=method)
    table = {"y": labels, "s": held[:, 0] if held.ndim == 2 else -held}
    tuned = cc.evaluate(table, actual="y", score="s", positive="bad", costs=FIVE).models["s"]
    model = ThresholdClassifier(learner, FIVE, cv=cv, positive="bad").fit(X, labels)
    assert model.threshold_ == pytest.approx(tuned.threshold, abs=0.002)


def test_one_threshold_serves_per_row_costs(payments):
    X, y, _ = payments(4000)
    model = ThresholdClassifier(LogisticRegression(), BY_AMOUNT, ignore="amount").fit(X, y)
    assert model.threshold_ == pytest.approx(2 / (2 + X.amount.mean()), abs=0.06)


def test_a_frozen_model_is_calibrated_and_not_refitted(payments):
    X, y, _ = payments()
    fitted = LogisticRegression(class_weight={0: 1, 1: 20}).fit(*payments(seed=1)[:2])
    before = fitted.coef_.copy()
    model = ExpectedCostClassifier(FrozenEstimator(fitted), FIVE).fit(X, y)
    assert (model.estimator_.coef_ == before).all()
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)


@pytest.mark.parametrize("classifier", [ExpectedCostClassifier, MetaCostClassifier])
def test_three_classes_and_other_actions(classifier):
    costs = {
        "low": {"wait": 0, "look": 1, "act": 10},
        "mid": {"wait": 5, "look": 1, "act": 5},
        "high": {"wait": 30, "look": 8, "act": 0},
    }
    counts = [[196, 3, 1], [100, 90, 10], [40, 40, 120]]
    y = np.concatenate([np.repeat(list(costs), row) for row in counts])
    X = np.repeat(np.eye(3), 200, axis=0)
    model = classifier(DecisionTreeClassifier(), costs).fit(X, y)
    assert model.predict(np.eye(3)).tolist() == ["wait", "look", "act"]


@pytest.mark.parametrize("classifier", ALL)
def test_two_actions_may_have_their_own_names(classifier, payments):
    X, y, _ = payments()
    named = {0: {"refuse": 1, "lend": 0}, 1: {"refuse": 0, "lend": 5}}
    actions = classifier(GaussianNB(), named).fit(X, y).predict(X)
    assert ((actions == "refuse") == classifier(GaussianNB(), FIVE).fit(X, y).predict(X)).all()


@pytest.mark.parametrize("classifier", [*TRAINING_TIME, ExpectedCostClassifier])
def test_the_costs_may_list_a_class_that_a_fold_lacks(classifier):
    costs = {k: {a: abs(k - a) for a in (1, 2, 3)} for k in (1, 2, 3)}
    X, y = np.repeat([[0.0], [1.0]], 20, axis=0), np.repeat([1, 3], 20)
    model = classifier(DecisionTreeClassifier(), costs).fit(X, y)
    assert model.predict([[0], [1]]).tolist() == [1, 3]
    assert model.score([[0], [1]], [2, 3]) == -0.5


@pytest.mark.filterwarnings("ignore:The action")
@pytest.mark.parametrize("classifier", ALL)
def test_costs_so_steep_that_one_class_is_left(classifier, payments):
    X, y, _ = payments(100)
    model = classifier(LogisticRegression(), Costs.binary(fn=1, fp=0)).fit(X, y)
    assert model.predict(X).all()


@pytest.mark.parametrize("classifier", ALL)
def test_the_seed_reaches_the_learner(classifier, payments):
    X, y, _ = payments(100)
    forest = RandomForestClassifier(2)
    one, same, other = (
        classifier(forest, FIVE, random_state=seed).fit(X, y).predict_proba(X) for seed in (3, 3, 4)
    )
    assert (one == same).all() and (one != other).any() and forest.random_state is None


def test_amounts_rescaled_by_an_earlier_step_are_noticed(payments):
    X, y, _ = payments()
    around = make_pipeline(StandardScaler(), WeightedClassifier(GaussianNB(), BY_AMOUNT))
    with pytest.raises(InputError, match="pipeline goes inside"):
        around.fit(X, y)
    with pytest.warns(UserWarning) as caught:
        around.set_output(transform="pandas").fit(X, y)
    assert any("seems to have rescaled" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (WeightedClassifier(KNeighborsClassifier(), FIVE), "Use ResampledClassifier"),
        (WeightedClassifier(GaussianNB(), REVIEW), "never 'review'"),
        (ThresholdClassifier(GaussianNB(), REVIEW), "two classes and two actions"),
        (ResampledClassifier(GaussianNB(), sampling="undr"), "Did you mean 'under'"),
        (ResampledClassifier(GaussianNB(), n_estimators=0), "1 or more"),
        (MetaCostClassifier(GaussianNB(), max_samples=50), "share of the cases"),
        (ExpectedCostClassifier(RidgeClassifier(), calibrate=False), "no probabilities"),
        (ExpectedCostClassifier(GaussianNB(), cv=1), "2 or more"),
        (WeightedClassifier(GaussianNB(), ignore="amont"), "Did you mean 'amount'"),
        (WeightedClassifier(GaussianNB(), Costs.binary(fn="risk / 0", fp=1)), "row 1.*finite"),
        (WeightedClassifier(GaussianNB(), FIVE, positive=2), "no class '2'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_remedy(model, message, payments):
    with warnings.catch_warnings(action="ignore"), pytest.raises(InputError, match=message):
        model.fit(*payments(100)[:2])


def test_the_positive_class_is_never_guessed_from_the_order_of_words():
    with pytest.raises(InputError, match="Which class is the positive one"):
        WeightedClassifier(DummyClassifier(), FIVE).fit([[0], [1]], ["bad", "good"])


def test_an_unlabelled_costs_file_is_not_matched_to_sorted_labels(tmp_path):
    (path := tmp_path / "weka.cost").write_text("2 2\n0 1\n5 0\n")
    with pytest.raises(InputError, match="classes"):
        WeightedClassifier(DummyClassifier(), path).fit([[0], [1]], ["bad", "good"])


@pytest.mark.parametrize("classifier", ALL)
def test_a_list_of_texts_goes_through_to_the_pipeline(classifier):
    texts, y = ["win cash now", "see you at lunch"] * 10, [1, 0] * 10
    model = classifier(
        make_pipeline(CountVectorizer(), RidgeClassifier()), Costs.binary(fn=2, fp=1)
    )
    assert model.fit(texts, y).predict(["cash now win", "lunch at you"]).tolist() == [1, 0]


def test_metacost_gives_plain_codes_to_a_learner_that_was_given_numbers():
    costs = {0: {"never": 9, "go": 0, "stop": 1}, 1: {"never": 9, "go": 1, "stop": 0}}
    with pytest.warns(UserWarning, match="'never' can never"):
        model = MetaCostClassifier(DecisionTreeClassifier(), costs).fit(
            [[0], [1]] * 20, [0, 1] * 20
        )
    assert model.estimator_.classes_.tolist() == [0, 1]
    assert model.predict([[0], [1]]).tolist() == ["go", "stop"]
    assert model.predict_proba([[0], [1]]).tolist() == [[0, 1, 0], [0, 0, 1]]


def test_margins_between_pairs_of_classes_are_not_read_as_scores():
    X, y = np.arange(30.0)[:, None], np.arange(30) // 10
    assert ExpectedCostClassifier(SVC()).fit(X, y).predict(X[2::12]).tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="pairs of classes"):
        ExpectedCostClassifier(make_pipeline(SVC(decision_function_shape="ovo"))).fit(X, y)
