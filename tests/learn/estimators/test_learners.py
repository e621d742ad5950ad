"""Other people's learners inside the classifiers: frozen, voting, LightGBM and XGBoost."""

import pickle

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from countcost import Costs, InputError, learn
from tests.learn.learners import Centroids

FIVE = Costs.binary(fn=5, fp=1)
TRAINING_TIME = [learn.WeightedClassifier, learn.ResampledClassifier, learn.MetaCostClassifier]
EVERY = [learn.ExpectedCostClassifier, learn.ThresholdClassifier, *TRAINING_TIME]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def lightgbm():
    library = pytest.importorskip("lightgbm", reason="needs LightGBM, from the boosting extra")
    return library.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)


@pytest.fixture
def xgboost():
    library = pytest.importorskip("xgboost", reason="needs XGBoost, from the boosting extra")
    return library.XGBClassifier(n_estimators=5, max_depth=2, n_jobs=1)


@pytest.mark.parametrize("classifier", TRAINING_TIME)
@pytest.mark.parametrize(
    "around",
    [
        lambda frozen: frozen,
        make_pipeline,
        lambda frozen: VotingClassifier([("only", frozen)]),
        lambda frozen: GridSearchCV(frozen, {}),
    ],
    ids=["bare", "pipeline", "vote", "search"],
)
def test_w11_a_frozen_model_cannot_be_trained_with_the_costs(classifier, around, payments):
    X, y, _ = payments()
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    with pytest.raises(InputError, match="ExpectedCostClassifier or ThresholdClassifier"):
        classifier(around(frozen), FIVE).fit(X, y)


@pytest.mark.parametrize("classifier", TRAINING_TIME)
def test_a_frozen_earlier_step_leaves_the_classifier_to_be_trained(classifier, payments):
    X, y, _ = payments()
    learner = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LogisticRegression())
    assert classifier(learner, FIVE).fit(X, y).predict(X).sum() > 1.5 * y.sum()


def test_train_refuses_a_frozen_model(payments):
    X, y, _ = payments()
    frozen = FrozenEstimator(LogisticRegression().fit(X.to_numpy(), y))
    with pytest.raises(InputError, match="'old' is frozen"):
        learn.train(X.assign(y=y), target="y", costs=FIVE, models={"old": frozen}, methods="plain")


def test_a_frozen_model_of_other_classes_is_refused(payments):
    X, y, _ = payments()
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    with pytest.raises(InputError, match="knows the classes '0' and '1', but y has 'no' and 'yes'"):
        learn.ExpectedCostClassifier(frozen, FIVE).fit(X, np.array(["no", "yes"])[y])


def test_a_class_weight_inside_a_frozen_model_is_a_second_cost(payments):
    X, y, _ = payments()
    frozen = FrozenEstimator(LogisticRegression(class_weight="balanced").fit(X, y))
    with pytest.warns(UserWarning, match="applied twice"):
        learn.ExpectedCostClassifier(frozen, FIVE, calibrate=False).fit(X, y)


@pytest.mark.parametrize("classifier", EVERY)
def test_w12_columns_are_matched_by_name(classifier, lightgbm, payments):
    X, y, _ = payments()
    model, turned = classifier(lightgbm, FIVE).fit(X, y), X[["amount", "risk"]]
    assert model.predict(turned).tolist() == model.predict(X).tolist()
    assert model.predict_proba(turned) == pytest.approx(model.predict_proba(X))
    assert model.score(turned, y) == model.score(X, y)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_new_cases_may_have_more_columns_in_another_case(library, payments):
    X, y, _ = payments()
    X["noise"] = np.cos(np.arange(len(y)))
    new = X[["noise", "amount", "risk"]].rename(columns=str.upper).assign(id=7)
    if library != "pandas":
        X, new = pl.from_pandas(X), pl.from_pandas(new)
    if library == "pyarrow":
        new = new.to_arrow()
    costs = Costs.binary(fn="amount", fp=1)
    model = learn.ExpectedCostClassifier(Centroids(), costs, ignore="amount").fit(X, y)
    assert model.predict(new).tolist() == model.predict(X).tolist()


def test_a_column_of_another_name_stands_in_with_a_warning(payments):
    X, y, _ = payments()
    X["amount"] = np.log(X["amount"])
    model = learn.WeightedClassifier(Centroids(), FIVE).fit(X, y)
    with pytest.warns(UserWarning, match="fitted with 'risk', which X lacks.*'hazard'"):
        said = model.predict(X[["amount", "risk"]].rename(columns={"risk": "hazard"}))
    assert said.tolist() == model.predict(X).tolist()


def test_a_column_that_the_pipeline_drops_may_be_absent(payments):
    X, y, _ = payments()
    learner = make_pipeline(make_column_transformer(("passthrough", ["risk"])), Centroids())
    model = learn.ThresholdClassifier(learner, FIVE).fit(X, y)
    assert model.predict(X[["risk"]]).tolist() == model.predict(X).tolist()


def test_a_frozen_model_gets_its_columns_in_its_own_order(lightgbm, payments):
    X, y, _ = payments()
    X = X.rename(columns={"risk": "credit risk"})
    frozen, turned = FrozenEstimator(lightgbm.fit(X, y)), X[["amount", "credit risk"]]
    model = learn.ExpectedCostClassifier(frozen, FIVE, calibrate=False).fit(turned, y)
    assert model.predict(turned).tolist() == (frozen.predict_proba(X)[:, 1] >= 1 / 6).tolist()


def test_a_second_fit_forgets_the_columns_of_the_first(payments):
    X, y, _ = payments()
    model = learn.WeightedClassifier(LogisticRegression(), FIVE).fit(X[["risk"]], y).fit(X, y)
    assert model.estimator_.feature_names_in_.tolist() == ["risk", "amount"]


def test_w31_train_takes_xgboost(xgboost, payments):
    X, y, _ = payments(300)
    options = {"target": "y", "costs": FIVE, "models": {"xgb": xgboost}, "folds": 2}
    numbered = learn.train(X.assign(y=y), **options)
    named = learn.train(X.assign(y=np.array(["fine", "late"])[y]), positive="late", **options)
    totals = [{one.name: one.total_cost for one in r.candidates} for r in (named, numbered)]
    assert len(totals[0]) == 6
    assert totals[0] == totals[1]
    winner = pickle.loads(pickle.dumps(named.estimator))
    assert (winner.predict(X) == "late").tolist() == numbered.estimator.predict(X).tolist()


@pytest.mark.parametrize("classifier", EVERY)
def test_xgboost_learns_any_labels(classifier, xgboost, payments):
    X, y, _ = payments(300)
    learner = make_pipeline(StandardScaler(), xgboost)
    signed = classifier(learner, FIVE).fit(X, 2 * y - 1).predict(X)
    assert signed.tolist() == (2 * classifier(learner, FIVE).fit(X, y).predict(X) - 1).tolist()


def test_xgboost_learns_a_sample_that_lacks_a_class(xgboost):
    y = np.array([0] * 30 + [1] + [2] * 30)
    model = learn.MetaCostClassifier(xgboost).fit(y[:, None], y)
    assert model.predict([[0], [2]]).tolist() == [0, 2]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda: VotingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], voting="soft"),
        lambda: StackingClassifier([("a", LogisticRegression()), ("b", "drop")], cv=2),
        lambda: RFE(LogisticRegression()),
    ],
    ids=["vote", "stack", "elimination"],
)
def test_w31_weights_reach_the_members_of_an_ensemble(make, routing, payments):
    X, y, _ = payments()
    weights = np.where(y, 5, 1)
    by_hand = make().fit(X, y, sample_weight=weights / weights.mean())
    with sklearn.config_context(enable_metadata_routing=routing):
        model = learn.WeightedClassifier(make(), FIVE).fit(X, y)
        assert model.predict_proba(X) == pytest.approx(by_hand.predict_proba(X))


@pytest.mark.parametrize(
    "learner",
    [
        VotingClassifier([("a", LogisticRegression()), ("b", KNeighborsClassifier())]),
        StackingClassifier([("a", make_pipeline(LogisticRegression()))]),
        TunedThresholdClassifierCV(LogisticRegression()),
    ],
    ids=["vote", "stack", "tuned"],
)
def test_a_learner_that_cannot_pass_weights_on_is_refused(learner, payments):
    with pytest.raises(InputError, match="takes no sample_weight"):
        learn.WeightedClassifier(learner, FIVE).fit(*payments()[:2])


@pytest.mark.parametrize(
    ("classifier", "settings", "message"),
    [
        (learn.ExpectedCostClassifier, {"calibrate": False}, "all 0 or 1"),
        (learn.MetaCostClassifier, {"n_estimators": 1}, "all 0 or 1"),
        (learn.ExpectedCostClassifier, {"calibrate": "False"}, "taken as True"),
    ],
)
def test_a_setting_that_is_defeated_warns(classifier, settings, message, payments):
    with pytest.warns(UserWarning, match=message):
        classifier(DecisionTreeClassifier(), FIVE, **settings).fit(*payments()[:2])


def test_folds_without_calibration_warn(payments):
    model = learn.ExpectedCostClassifier(LogisticRegression(), FIVE, calibrate=False, cv=3)
    with pytest.warns(UserWarning, match="cv has no effect"):
        model.fit(*payments()[:2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": "prefit"}, "FrozenEstimator"),
        ({"cv": []}, "no splits"),
        ({"ignore": [1]}, "a column's name"),
        ({"ignore": iter(["amount"])}, "a column's name"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(settings, message, payments):
    with pytest.raises(InputError, match=message):
        learn.ThresholdClassifier(LogisticRegression(), FIVE, **settings).fit(*payments()[:2])
