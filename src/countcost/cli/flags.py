"""The table of flags. Those that give a column a role are in `problem.roles`."""

from typing import Any, NamedTuple

from countcost.report.charts import watched
from countcost.report.charts.catalogue import CHARTS

Text, Texts, Number = str | None, list[str] | None, float | None
REQUIRED = object()


class Flag(NamedTuple):
    """A flag, which reaches its commands as a keyword. With no panel, it is an argument."""

    keyword: str
    commands: tuple[str, ...]
    panel: str | None
    metavar: str | None
    help: str
    kind: Any = Text
    default: Any = None
    # The flag's own name, where that is not the keyword's.
    spelling: str | None = None


EVALUATE, MATRIX, LIFT, DECIDE, TRAIN = (
    ("evaluate",),
    ("matrix",),
    ("lift",),
    ("decide",),
    ("train",),
)
EXPORT, MONITOR = ("export",), ("monitor",)
# Those that take costs.
ALL = EVALUATE + MATRIX + LIFT + DECIDE + TRAIN
# The help's headings, in order.
PANELS = (
    START := "Start here",
    MODELS := "Models",
    COSTS := "Costs",
    POLICY := "Policy",
    LIMITS := "Requirements and capacities",
    TIME := "Time and test sets",
    CHECKS := "Checks",
    CASES := "Classes and cases",
    MISSING := "Missing values",
    READING := "Reading files",
    OUTPUT := "Output",
)
# The few flags that most people need. They leave their own panels, and come first.
LEADING = {
    "evaluate": ("actual", "positive", "score", "fn", "fp", "report", "save_policy"),
    "matrix": ("fn", "fp", "classes"),
    "lift": ("actual", "positive", "score", "profit", "tp", "fp", "out"),
    "decide": ("policy", "out"),
    "train": ("target", "positive", "fn", "fp", "ignore", "predictions"),
    "export": ("to", "dialect", "table"),
    "monitor": ("policy", "time", "period", "actual", "gate"),
}
_SAVED = "A saved policy, in place of models and costs."
_SCORE = "A model's scores, higher for the positive class, or a formula such as '-pvalue'."
_PROBA = "A model's probabilities, with {} for the class, as in 'p_{}'; or a column of vectors."
_CHARTS = {
    EVALUATE: tuple(CHARTS),
    MATRIX: ("costs", "confusion", "cost_curves", "roc"),
    LIFT: ("depth", "gains", "lift", "roc", "precision_recall"),
    MONITOR: tuple(watched.CHARTS),
}
_PERIOD = "Put the dates of {} into periods: day, week, month, quarter or year."
_SEED = "The seed of every random step; 0 if not given."

# In the order of the help, within each panel. A flag has a second entry where a command shows it
# differently.
FLAGS = (
    Flag("file", EVALUATE + LIFT + MONITOR, None, "FILE",
         "CSV, TSV, Parquet, JSON, xlsx, ARFF or Weka output; or - for standard input. Several "
         "files are joined, and a folder or glob is stacked.", list[str], REQUIRED),
    Flag("file", DECIDE, None, "FILE",
         "CSV, TSV, Parquet, JSON, xlsx, ARFF or Weka output; a folder or glob of them; - for "
         "standard input; or one case's probabilities: 0.3, or a=0.2,b=0.8.", str, REQUIRED),
    Flag("file", TRAIN, None, "FILE",
         "CSV, TSV, Parquet, JSON, xlsx, ARFF or Weka output; a folder or glob of them; "
         "or - for standard input.", str, REQUIRED),
    Flag("counts", MATRIX, None, "COUNTS",
         "Confusion matrices with the actual classes in rows: files, or '150,40;60,250'. "
         "Of two classes, the first is positive.", list[str], REQUIRED),
    Flag("policy", EXPORT, None, "POLICY", "A saved policy.", str, REQUIRED),
    Flag("to", EXPORT, OUTPUT, "LANGUAGE", "sql or python.", str, REQUIRED),
    Flag("dialect", EXPORT, OUTPUT, "NAME",
         "duckdb (the default), postgres, spark, sqlite, bigquery, databricks, mysql, snowflake "
         "or trino."),
    Flag("table", EXPORT, OUTPUT, "NAME", "The table that the SQL reads; cases if not given."),
    Flag("policy", MONITOR, POLICY, "FILE", "The saved policy to monitor.", str, REQUIRED),
    Flag("actual", MONITOR, CASES, "COL",
         "The column of actual classes, empty where an outcome has not yet arrived."),
    Flag("actual", EVALUATE, CASES, "COL", "The column of actual classes."),
    Flag("actual", LIFT, CASES, "COL", "The column of actual classes.", str, REQUIRED),
    Flag("target", TRAIN, CASES, "COL", "The column of classes to predict.", str, REQUIRED),
    Flag("out", DECIDE, OUTPUT, "FILE",
         "Where a file's decisions go, which must be said: CSV, TSV, Parquet, JSON Lines or xlsx; "
         "or - for standard output."),
    Flag("out", LIFT, OUTPUT, "FILE", "Write the cases to contact, ranked."),
    Flag("policy", DECIDE, POLICY, "FILE", _SAVED),
    Flag("predicted", DECIDE, MODELS, "COL", "A model's predicted labels.", Texts),
    Flag("predicted", EVALUATE, MODELS, "COL",
         "A model's predicted labels. May be repeated.", Texts),
    Flag("score", EVALUATE, MODELS, "COL",
         f"{_SCORE} May be repeated, and named: NAME=COL.", Texts),
    Flag("score", DECIDE, MODELS, "COL", _SCORE, Texts),
    Flag("score", LIFT, MODELS, "COL", f"{_SCORE} May be repeated.", list[str], REQUIRED),
    Flag("proba", EVALUATE, MODELS, "PATTERN",
         f"{_PROBA} May be repeated, and named: NAME=PATTERN.", Texts),
    Flag("proba", DECIDE, MODELS, "PATTERN", _PROBA, Texts),
    Flag("costs", ALL, COSTS, "FILE",
         "A CSV matrix with 'actual' in its corner, classes down and actions across; TOML with a "
         "table actual.CLASS of 'action = cost' lines for each class; a Weka .cost file; or the "
         "rows themselves, as in '-1,100;1,0'."),
    Flag("fn", MATRIX, COSTS, "X", "The cost of missing a positive case."),
    Flag("fn", EVALUATE + LIFT + DECIDE + TRAIN, COSTS, "X",
         "The cost of missing a positive case: a number, or a formula such as '0.75 * amount'."),
    Flag("fp", ALL, COSTS, "X",
         "The cost of flagging a negative case. With no costs, every error costs 1."),
    Flag("tp", ALL, COSTS, "X",
         "The cost of flagging a positive case; 0 if not given. A reward is negative."),
    Flag("tn", ALL, COSTS, "X", "The cost of passing a negative case; 0 if not given."),
    Flag("profit", ALL, COSTS, None,
         "Read the costs as gains, with 0 for those not given, and answer in profit.", bool, False),
    Flag("threshold_probability", ALL, COSTS, "P",
         "In place of other costs: the probability from which flagging pays, such as 20%."),
    Flag("rows", ALL, COSTS, "WHAT",
         "actual or predicted: what the rows are, in a matrix that does not say."),
    Flag("costs_sheet", ALL, COSTS, "NAME", "The workbook's sheet that holds the costs."),
    Flag("depth", LIFT, POLICY, "SHARE",
         "A depth to show: 0.1, or 10%. May be repeated; deciles otherwise.", Texts),
    Flag("budget", LIFT, POLICY, "X", "The most to spend on contacts.", Number),
    Flag("contact_cost", LIFT, POLICY, "X",
         "What one contact uses of the budget. It is not added to the costs.", Number),
    Flag("positive", EVALUATE + LIFT + DECIDE + TRAIN, CASES, "LABEL",
         "The class that high scores point to. Implied for 0/1 and no/yes."),
    Flag("positive", MATRIX, CASES, "LABEL", "The positive class, if not the first."),
    Flag("classes", ALL, CASES, "A,B,...", "The classes, in order."),
    Flag("prevalence", EVALUATE + MATRIX + LIFT, CASES, "LABEL=P",
         "A class's share in deployment, where the file's differs.", Texts),
    Flag("test", EVALUATE + TRAIN, TIME, "FORMULA",
         "Judge only these rows, and learn on the others: 'part == 2', 'day >= 2024-07-01'."),
    Flag("ignore", TRAIN, MODELS, "COL",
         "A column that is not a feature. May be repeated.", Texts),
    Flag("keep", TRAIN, MODELS, "COL",
         "A column that is a feature, though the costs use it or it looks like an identifier. "
         "May be repeated.", Texts),
    Flag("sheet", EVALUATE + LIFT + DECIDE + TRAIN + MONITOR, READING, "NAME",
         "The workbook's sheet."),
    Flag("id", EVALUATE + LIFT + MONITOR, READING, "COL",
         "Join several files by this column, not by position."),
    Flag("no_header", EVALUATE + LIFT + DECIDE + TRAIN + MONITOR, READING, None,
         "The file has no header. Its columns are 1, 2 and so on.", bool, False),
    Flag("missing", EVALUATE + LIFT + DECIDE + TRAIN + MONITOR, MISSING, "TEXT",
         "One more spelling of a missing value. May be repeated.", Texts),
    Flag("drop_missing", EVALUATE + LIFT + TRAIN + MONITOR, MISSING, None,
         "Drop incomplete rows, and say how many.", bool, False),
    Flag("keep_unlabelled", EVALUATE, MISSING, None,
         "Keep the rows that have no actual class, and give the least and most that each cost "
         "can be.", bool, False),
    Flag("threshold", EVALUATE, POLICY, "T",
         "Flag the cases that score T or more: 0.2, 20%, or MODEL=0.2 for each model.", Texts),
    Flag("threshold", DECIDE, POLICY, "T", "Flag the cases that score T or more.", Texts),
    Flag("rule", EVALUATE, POLICY, "RULE",
         "tuned (the default) learns the policy from the file; bayes trusts the probabilities."),
    Flag("rule", DECIDE, POLICY, "RULE",
         "Only bayes, the default, which trusts the probabilities. To learn a rule, use evaluate."),
    Flag("adjust_for", EVALUATE, POLICY, "COL",
         "Let a number or a category shift the calibration. May be repeated.", Texts),
    Flag("capacity", EVALUATE + DECIDE, LIMITS, "ACTION=N",
         "The most cases that can get an action: 200, or 5%. May be repeated.", Texts),
    Flag("period", EVALUATE, TIME, "PERIOD", _PERIOD.format("--time or --per")),
    Flag("period", DECIDE, LIMITS, "PERIOD", _PERIOD.format("--per")),
    Flag("period", TRAIN + MONITOR, TIME, "PERIOD", _PERIOD.format("--time")),
    Flag("require", EVALUATE, LIMITS, "RULE",
         "What the policy must meet on new cases: 'recall >= 90%', 'share(approve) >= 70%'. "
         "May be repeated.", Texts),
    Flag("confidence", EVALUATE, LIMITS, "P",
         "How sure the requirements must be; 95% if not given."),
    Flag("force", EVALUATE + DECIDE, LIMITS, "RULE",
         "An action that some cases must get: 'decline if age < 18'. May be repeated.", Texts),
    Flag("policy", EVALUATE, POLICY, "FILE", _SAVED),
    Flag("against", EVALUATE, CHECKS, "COL|FILE",
         "The incumbent: a column of today's actions, or a saved policy."),
    Flag("gate", EVALUATE, CHECKS, "MARGIN",
         "Exit with 3 unless the best policy is shown to cost at most this much more than the "
         "incumbent, or else the baseline: 1%, or 0 for a clear win."),
    Flag("gate", MONITOR, CHECKS, "MARGIN",
         "Exit with 3 if the latest cost is shown to exceed the promise by more than this, such as "
         "5% or 0, or if a requirement is shown to be broken."),
    Flag("freeze", EVALUATE + DECIDE + EXPORT, POLICY, None,
         "Turn the saved policy's capacities into prices, so that a case needs no batch.",
         bool, False),
    Flag("if_missing", DECIDE + EXPORT, MISSING, "ACTION",
         "The action for a case that lacks a value, or has a label that the policy does not know."),
    Flag("models", TRAIN, MODELS, "A,B,...",
         "Some of logistic, naive_bayes, forest, boosting and tree. "
         "All but tree if not given.", Texts),
    Flag("methods", TRAIN, MODELS, "A,B,...",
         "Some of plain, expected_cost, threshold, weighted, resampled and metacost.", Texts),
    Flag("folds", TRAIN, MODELS, "N",
         "The number of folds, or with --time the most times to train; 5 if not given.", int, 5),
    Flag("seed", EVALUATE + MATRIX, OUTPUT, "N", _SEED, int, 0),
    Flag("seed", TRAIN, MODELS, "N", _SEED, int, 0),
    Flag("details", EVALUATE + MATRIX, OUTPUT, None,
         "Also print the matrices, metrics and break-even ranges.", bool, False),
    Flag("details", DECIDE, OUTPUT, None, "Add the expected cost of every action.", bool, False),
    Flag("details", MONITOR, OUTPUT, None, "Print every period, not only the latest.", bool, False),
    Flag("details", TRAIN, OUTPUT, None, "Print every candidate, and the features.", bool, False),
    Flag("working", EVALUATE + MATRIX, OUTPUT, None,
         "Also show the arithmetic, with the numbers in it.", bool, False),
    Flag("working", DECIDE, OUTPUT, None, "For one case, also show the arithmetic.", bool, False),
    Flag("costliest", EVALUATE, OUTPUT, "N", "Also show the N costliest cases.", int, 0),
    Flag("prefix", DECIDE, OUTPUT, "TEXT", "Goes before the new columns' names.", str, ""),
    Flag("as_json", EVALUATE + MATRIX + LIFT + TRAIN + MONITOR, OUTPUT, None,
         "Print the whole result as JSON.", bool, False, "--json"),
    Flag("report", EVALUATE + MATRIX + LIFT + TRAIN + MONITOR, OUTPUT, "FILE.html",
         "Write one page for the person who decides."),
    *(Flag("chart", command, OUTPUT, "NAME=FILE",
           f"Save a chart as PNG, SVG or PDF. May be repeated. The names: {', '.join(names)}.",
           Texts) for command, names in _CHARTS.items()),
    Flag("save_policy", EVALUATE + LIFT, OUTPUT, "FILE.json",
         "Write the cheapest model's policy, for decide, explain, export and monitor."),
    Flag("predictions", TRAIN, OUTPUT, "FILE",
         "Write the out-of-fold predictions, for evaluate to learn a policy from."),
)  # fmt: skip
