from pathlib import Path

import pytest

from treewise import jit

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables and reference answers, which is kept outside the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(autouse=True)
def _compile_by_own_work(monkeypatch):
    """A test's own work decides whether its kernels are compiled: not earlier tests, nor the cache."""
    monkeypatch.setattr(jit, "_STEPS_BEFORE_LOADING", 100_000)
    monkeypatch.setattr(jit, "_STEPS_BEFORE_COMPILING", 100_000)
    monkeypatch.setattr(jit, "_announce", lambda is_kept: None)
    jit.Budget.reset_all()
    yield
    jit.Budget.reset_all()


@pytest.fixture(
    params=["never", pytest.param("always", marks=pytest.mark.compiled)], ids=["python", "compiled"]
)
def both_ways(request, monkeypatch):
    """Run a test with its kernels as Python, and again with them compiled."""
    monkeypatch.setattr(jit, "_forced", request.param)
