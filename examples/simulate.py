"""Write the simulated examples: fraud, a mailing, a triage, biopsies and loans. No row is real.

python examples/simulate.py
"""

import gzip
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, softmax

HERE = Path(__file__).parent


def payments(random: np.random.Generator, first: date, days: int) -> pl.DataFrame:
    """250 payments a day, about 4 % of them fraud, with a score from 0 to 1,000."""
    rows = 250 * days
    risk = random.normal(-4.6, 1.9, rows)
    return pl.DataFrame(
        {
            "day": [first + timedelta(row // 250) for row in range(rows)],
            "amount": random.lognormal(4.4, 1.0, rows).round(2),
            "score": (1_000 * expit(0.8 * risk + 2)).round().astype(int),
            "actual": np.where(random.random(rows) < expit(risk), "fraud", "legit"),
        }
    )


def later_payments(random: np.random.Generator) -> pl.DataFrame:
    """Ten more weeks. From the sixth, fraud is 2.5 times as common. Outcomes come late: the ninth
    week has those of most legitimate payments, and the tenth has none."""
    first = date(2026, 3, 30)
    table, week = payments(random, first, 70), np.arange(70 * 250) // (7 * 250) + 1
    frauds = payments(random, first, 100).filter(actual="fraud")
    is_attack = (week >= 6) & (random.random(table.height) < 0.065)
    attacks = frauds[: is_attack.sum()].with_columns(table["day"].filter(is_attack))
    table = pl.concat([table.filter(~is_attack), attacks]).sort("day", maintain_order=True)
    is_known = (week < 9) | ((week == 9) & (table["actual"] == "legit").to_numpy())
    is_known &= (week < 9) | (random.random(table.height) < 0.7)
    return table.with_columns(actual=pl.when(pl.Series(is_known)).then("actual"))


def mailing(random: np.random.Generator) -> pl.DataFrame:
    """5,000 households, about 5 % of which buy."""
    chance = expit(random.normal(-3.5, 1.1, 5_000))
    return pl.DataFrame({"score": chance.round(4), "bought": random.binomial(1, chance)})


def triage(random: np.random.Generator) -> pl.DataFrame:
    """A study of 400 patients from each of three classes, with overconfident probabilities."""
    classes, actual = ["urgent", "soon", "routine"], random.permutation(np.arange(1_200) % 3)
    centres = np.array([1.8, 0.0, -1.5])
    signs = random.normal(centres[actual], 1)
    chances = softmax(-0.75 * (signs[:, None] - centres) ** 2, axis=1).round(4)
    columns = {f"p_{label}": chances[:, k] for k, label in enumerate(classes)}
    return pl.DataFrame({"actual": np.array(classes)[actual], **columns})


def biopsies(random: np.random.Generator) -> pl.DataFrame:
    """800 patients, about 20 % with cancer, and two models' risks. One also knows a marker."""
    signs, marker = random.normal(0, 0.9, 800), random.normal(0, 1.0, 800)
    return pl.DataFrame(
        {
            "cancer": random.binomial(1, expit(-1.8 + signs + marker)),
            "clinical": expit(-1.55 + 0.85 * signs).round(4),
            "with_marker": expit(-1.9 + 1.2 * (signs + marker)).round(4),
        }
    )


def applications(random: np.random.Generator) -> pl.DataFrame:
    """5,000 loan applications. An old model declines about 15 %, of which a random tenth are let
    through all the same. Only a loan that is made has an outcome. A new model knows more."""
    known, new = random.normal(0, 1.0, 5_000), random.normal(0, 1.2, 5_000)
    risk = expit(-2.4 + known + new)
    propensity = np.where(known > 1.05, 0.1, 1.0)
    return pl.DataFrame(
        {
            "channel": random.choice(["web", "branch", "broker"], 5_000, p=[0.6, 0.3, 0.1]),
            "risk": risk.round(4),
            "today": np.where(propensity < 1, "decline", "approve"),
            "propensity": propensity,
            "outcome": np.where(random.random(5_000) < risk, "bad", "good"),
        }
    ).with_columns(outcome=pl.when(pl.Series(random.random(5_000) < propensity)).then("outcome"))


def write_lending(random: np.random.Generator) -> None:
    """500 loan applications a month from July 2023 to August 2025, with an old rule's actions.
    From May 2025 more loans go bad, and nothing in the applications shows it. The outcomes of 2025
    are in a file of their own, which lacks the last two months."""
    rows = 500 * 26
    month = np.arange(rows) // 500 + 6
    days = [date(2023 + m // 12, m % 12 + 1, 1 + j % 500 // 18) for j, m in enumerate(month)]
    debt, late = random.beta(3, 6, rows).round(2), random.poisson(0.7, rows)
    years, owns = random.geometric(0.18, rows) - 1, random.random(rows) < 0.4
    risk = -3.4 + 5 * debt + 0.75 * late - 0.16 * years - 0.7 * owns + 1.0 * (month >= 28)
    table = pl.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "applied": days,
            "amount": random.lognormal(7.4, 0.5, rows).round(-1).astype(int),
            "debt_ratio": debt,
            "late_payments": late,
            "years_in_job": years,
            "home": np.where(owns, "own", "rent"),
            "today": np.where((late >= 2) | (debt > 0.6), "decline", "approve"),
            "outcome": np.where(random.random(rows) < expit(risk), "bad", "good"),
        }
    )
    past, new = table.filter(month < 24), table.filter(month >= 24)
    past.write_csv(HERE / "lending.csv")
    new.drop("outcome").write_csv(HERE / "lending_new.csv")
    new.select("id", "outcome")[: 6 * 500].write_csv(HERE / "lending_outcomes.csv")


def main() -> None:
    random = np.random.default_rng(0)
    payments(random, date(2026, 3, 2), 20).write_csv(HERE / "fraud.csv")
    payments(random, date(2026, 3, 22), 2).drop("actual").write_csv(HERE / "fraud_new.csv")
    mailing(random).write_csv(HERE / "mailing.csv")
    triage(random).write_csv(HERE / "triage.csv")
    biopsies(random).write_csv(HERE / "biopsy.csv")
    applications(np.random.default_rng(2)).write_csv(HERE / "applications.csv")
    later = later_payments(np.random.default_rng(1)).write_csv().encode()
    (HERE / "fraud_later.csv.gz").write_bytes(gzip.compress(later, mtime=0))
    write_lending(np.random.default_rng(3))


if __name__ == "__main__":
    main()
