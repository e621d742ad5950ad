"""A forked worker works or is refused. It never hangs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import json, os, signal, sys
import pandas as pd, polars as pl
import countcost as cc

path, asked = sys.argv[1], dict(actual="actual", positive="bad", score="forest", fn=5, fp=1)

def forked(call):
    if not os.fork():
        signal.alarm(20)
        try:
            eval(call)
            os._exit(0)
        except cc.InputError as error:
            os._exit(2 if "use spawn" in str(error) else 1)
    return {0: "works", 2: "refused"}.get(os.waitstatus_to_exitcode(os.wait()[1]), "fails")

first = forked("cc.evaluate(path, **asked)")
polars = pl.read_csv(path)
before_any_call = forked("cc.evaluate(path, **asked)")

from countcost import learn
result, pandas = cc.evaluate(path, **asked), pd.read_csv(path)
print(json.dumps([first, before_any_call, {call: forked(call) for call in sys.argv[2:]}]))
"""
AFTER_USE = {
    "cc.evaluate(path, **asked)": "refused",
    "cc.evaluate(polars, **asked)": "refused",
    "cc.evaluate(polars.lazy(), **asked)": "refused",
    "cc.confusion(polars['actual'], polars['actual'])": "refused",
    "learn.train(pandas, target='actual', positive='bad', fn=5, fp=1)": "refused",
    "result.policy().decide(path)": "refused",
    "result.table('roc')": "refused",
    "cc.matrix('1,2;3,4')": "refused",
    "cc.read_costs(path.replace('german_credit', 'triage_costs'))": "refused",
    "cc.evaluate(pandas, **asked)": "works",
    "result.policy().decide(pandas)": "works",
    "result.policy().decide(polars)": "works",
    "cc.decide(pandas['forest'], cc.Costs.binary(fn='amount', fp=1), data=pandas)": "works",
}


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_w26_a_forked_worker_never_hangs():
    path = Path(__file__).parents[2] / "examples" / "german_credit.csv"
    command = [sys.executable, "-c", SCRIPT, path, *AFTER_USE]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert json.loads(output) == ["works", "refused", AFTER_USE]
