"""Derive german_credit.csv, three models' out-of-fold probabilities of a bad loan, and loans.csv.

    python examples/make_german_credit.py credit-g.csv

The input is the Statlog German Credit table as a CSV file, with the column names of Weka's
credit-g.arff. The data are by Hans Hofmann (1994), from the UCI Machine Learning Repository,
DOI 10.24432/C5NC77, under CC BY 4.0.
"""

import sys
from pathlib import Path

import polars as pl
import polars.selectors as cs
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MODELS = {
    "logistic": LogisticRegression(max_iter=2000),
    "naive_bayes": GaussianNB(),
    "forest": RandomForestClassifier(200, random_state=0),
}
KEPT = {
    "account": "checking_status",
    "months": "duration",
    "history": "credit_history",
    "purpose": "purpose",
    "amount": "credit_amount",
    "savings": "savings_status",
    "employment": "employment",
    "instalment_rate": "installment_commitment",
    "property": "property_magnitude",
    "other_plans": "other_payment_plans",
    "outcome": "class",
}


def main(source: str) -> None:
    loans = pl.read_csv(source, infer_schema_length=None)
    features, is_bad = loans.drop("class"), (loans["class"] == "bad").to_numpy()
    encode = make_column_transformer(
        (StandardScaler(), features.select(cs.numeric()).columns),
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            features.select(cs.string()).columns,
        ),
    )
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    table = {"actual": loans["class"], "amount": loans["credit_amount"]}
    for name, model in MODELS.items():
        chances = cross_val_predict(
            make_pipeline(encode, model), features, is_bad, cv=folds, method="predict_proba"
        )
        table[name] = pl.Series(chances[:, 1].round(5))
    pl.DataFrame(table).write_csv(Path(__file__).with_name("german_credit.csv"))
    loans.select(**KEPT).write_csv(Path(__file__).with_name("loans.csv"))


if __name__ == "__main__":
    main(*sys.argv[1:])
