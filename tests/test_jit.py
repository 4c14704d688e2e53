"""A job gets its kernels whatever the state of their cache."""

import os
import subprocess
import sys

import pytest

KERNEL = """
import numpy as np
from treewise.jit import Budget, u

budget = Budget(leading=True)

@budget.kernel
def pick(values, position):
    return values[u(position)]
"""
JOB = """
import numpy as np, kernel
kernel.budget.foresee(1_000_000)
was_cached = kernel.budget.compiled
kernel.budget.spend(1e9)
assert kernel.pick(np.arange(5.0), 3) == 3
print(was_cached, "loaded" if kernel.pick._dispatcher.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)

    def run(code=JOB, **variables):
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("NUMBA", "TREEWISE"))
        }
        done = subprocess.run(
            [sys.executable, "-c", code],
            cwd=tmp_path,
            env=inherited | variables,
            capture_output=True,
            text=True,
        )
        return done.stdout.strip() or done.stderr

    return run


def test_the_cache_is_found_where_numba_is_told_to_keep_it(run, tmp_path):
    elsewhere = {"NUMBA_CACHE_DIR": str(tmp_path / "elsewhere")}
    assert [run(**elsewhere), run(**elsewhere), run()] == ["False compiled", "True loaded", "False compiled"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_written_again(run, tmp_path, suffix):
    run()
    (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 0xFF
    path.write_bytes(content if suffix == "nbc" else content[:20])
    assert [run(), run()] == ["True compiled", "True loaded"]


@pytest.mark.skipif(sys.platform != "linux", reason="the cache's place differs")
def test_no_folder_is_writable(run, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()  # unlike a permission, a file in the way also stops root
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "False compiled"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk(run):
    limit = "import resource, numba; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert run(limit + JOB, PYTHONDONTWRITEBYTECODE="1") == "False compiled"
    assert run().endswith("compiled")


def test_bounds_checks_do_not_share_the_cache(run):
    run()
    assert "IndexError" in run(JOB.replace(", 3)", ", 5)"), NUMBA_BOUNDSCHECK="1")


def test_a_kernel_that_is_not_cached_is_not_compiled_for_little_work(run, tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL + "\n@budget.kernel\ndef other():\n    return 1\n")
    run()
    job = "import kernel; kernel.budget.spend(1_000_000); print(kernel.pick.compiled, kernel.other.compiled)"
    assert run(job) == "True False"


FIT = """
import logging, sys, numpy as np, treewise as tw
from treewise import jit, threads
logging.basicConfig(stream=sys.stdout, format="announced%(message).0s")
threads.usable_cores = lambda: 2
X = np.random.default_rng(0).normal(size=(100_000, 4))
X[:, :2] = X[:, :2].round()
tw.TreeClassifier("cart", max_depth=7).fit(X, X.sum(axis=1) > 0)
shared = [kernel for budget in jit.Budget._instances for kernel in budget._kernels if kernel._compiling]
print([bool(kernel._dispatcher.stats.cache_hits) for kernel in shared])
"""


def test_a_first_large_fit_compiles_in_two_processes_and_the_next_in_none(run, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [run(FIT, **cache), run(FIT, **cache)] == ["announced\n[True, True, True, True]", "[]"]


def test_a_middling_table_is_trained_without_numba(run, tmp_path):
    job = """
import sys, numpy as np, polars as pl, treewise as tw
random = np.random.default_rng(0)
X = random.normal(size=(5_000, 8)).round(1)
table = pl.DataFrame(X).with_columns(y=np.where(X[:, 0] + X[:, 1] > random.normal(size=5_000), "a", "b"))
tw.train(table, target="y").save("out")
print("numba" in sys.modules)
"""
    assert run(job, NUMBA_CACHE_DIR=str(tmp_path / "cache")) == "False"
