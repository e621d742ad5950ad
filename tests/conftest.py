import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from joblib import parallel_config

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def in_this_process():
    """The tests' fits are tiny, and starting workers would take longer than they do."""
    with parallel_config(backend="sequential"):
        yield


def pytest_collection_finish():
    """The modules and tests live to the end, so the garbage collector need not scan them."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the reference data in ../shared")
    return SHARED


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With COUNTCOST_NO_SKIPS set, as in CI, a skipped test is a failure."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("COUNTCOST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped where nothing may skip: {report.longrepr}"
    return report


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on each test's name, and compressed bytes hold the time of day."""
    return argname if isinstance(val, bytes) else None
