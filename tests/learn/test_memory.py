"""A tree keeps a number for each node and class, so many classes are what fills memory."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")

FIT = """
import resource, numpy as np, treewise as tw
resource.setrlimit(resource.RLIMIT_DATA, ({cap}, {cap}))
random = np.random.default_rng(0)
y = np.arange(10_000) % {classes}
X = random.normal(size=({classes}, 5))[y] + {noise} * random.normal(size=(10_000, 5))
tw.TreeClassifier().fit(X, y)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.parametrize(("classes", "noise", "megabytes"), [(1000, 1, 800), (3000, 0.3, 2400)])
def test_many_classes_fit_in_modest_memory(classes, noise, megabytes):
    # The cap counts address space that libraries reserve and never touch, so it has some room.
    script = FIT.format(classes=classes, noise=noise, cap=(megabytes + 500) * 10**6)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) * 1024 < megabytes * 10**6
