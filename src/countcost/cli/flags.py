"""The flags, each declared once for all the commands that take it."""

from typing import Annotated, Any

import typer

from countcost.report.charts.catalogue import CHARTS


def flag(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    """An option, shown under a heading in the help."""
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


DATA, MODELS, COSTS, POLICY, OUTPUT = "Data", "Models", "Costs", "Policy", "Output"
Text = str | None
Texts = list[str] | None

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, Parquet, JSON Lines, xlsx, ARFF or Weka output; a folder or glob of them; "
        "or - for standard input.",
    ),
]
Actual = Annotated[str, flag(DATA, "COL", "The column of actual classes.")]
Positive = Annotated[
    Text, flag(DATA, "LABEL", "The class that high scores point to. Implied for 0/1 and no/yes.")
]
Classes = Annotated[Text, flag(DATA, "A,B,...", "The classes, in order.")]
Count = Annotated[Text, flag(DATA, "COL", "A row stands for this many cases.")]
Weight = Annotated[Text, flag(DATA, "COL", "A row is one case, with this sampling weight.")]
Group = Annotated[Text, flag(DATA, "COL", "Rows that are related, such as one customer's.")]
Prevalence = Annotated[
    Texts, flag(DATA, "LABEL=P", "A class's share in deployment, where the file's differs.")
]
Sheet = Annotated[Text, flag(DATA, "NAME", "The workbook's sheet.")]
DropMissing = Annotated[
    bool, flag(DATA, None, "Drop incomplete rows, and say how many.", "--drop-missing")
]

Predicted = Annotated[Texts, flag(MODELS, "COL", "A model's predicted labels. May be repeated.")]
Score = Annotated[
    Texts, flag(MODELS, "COL", "A model's scores, higher for the positive class. May be repeated.")
]
Proba = Annotated[
    Texts,
    flag(
        MODELS,
        "PATTERN",
        "A model's probabilities, with {} for the class: 'p_{}'. May be repeated.",
    ),
]

CostsFile = Annotated[
    Text,
    flag(
        COSTS,
        "FILE",
        "A CSV matrix with 'actual' in its corner, classes down and actions across; TOML with a "
        "table actual.CLASS of 'action = cost' lines for each class; or a Weka .cost file.",
        "--costs",
    ),
]
Fn = Annotated[
    Text,
    flag(COSTS, "X", "Missing a positive case: a number, or a formula such as '0.75 * amount'."),
]
Fp = Annotated[
    Text, flag(COSTS, "X", "Flagging a negative case. With no costs, every error costs 1.")
]
Tp = Annotated[
    Text, flag(COSTS, "X", "Flagging a positive case; 0 if not given. A reward is negative.")
]
Tn = Annotated[Text, flag(COSTS, "X", "Passing a negative case; 0 if not given.")]

Threshold = Annotated[float | None, flag(POLICY, "T", "Flag the cases that score T or more.")]
Rule = Annotated[
    Text,
    flag(
        POLICY,
        "RULE",
        "tuned (the default) learns the policy from the file; bayes trusts the probabilities.",
    ),
]
Capacity = Annotated[
    Texts, flag(POLICY, "ACTION=N", "The most cases that can get an action: 200, or 5%.")
]
Per = Annotated[Text, flag(POLICY, "COL", "The capacity holds for each value of this column.")]
PolicyFile = Annotated[
    Text, flag(POLICY, "FILE", "A saved policy, in place of models and costs.", "--policy")
]
Seed = Annotated[int, flag(POLICY, "N", "The seed of every random step; 0 if not given.")]

Json = Annotated[bool, flag(OUTPUT, None, "Print the whole result as JSON.", "--json")]
Details = Annotated[
    bool, flag(OUTPUT, None, "Also print the matrices, metrics and break-even ranges.", "--details")
]
Report = Annotated[
    Text, flag(OUTPUT, "FILE.html", "Write one page for the person who decides.", "--report")
]
Chart = Annotated[
    Texts,
    flag(
        OUTPUT,
        "NAME=FILE",
        f"Save a chart as PNG, SVG or PDF. May be repeated. The names: {', '.join(CHARTS)}.",
    ),
]
