"""Print a fit's peak memory beyond its input, over the input's size. Linux only. Usage: memory.py DEPTH"""

import re
import sys
from pathlib import Path

import shapes

import treewise as tw


def resident(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


model, table = tw.TreeClassifier("cart", max_depth=int(sys.argv[1]) or None), shapes.numbers(1_000_000)
model.fit(table.X[:20_000], table.y[:20_000])  # loads the kernels
Path("/proc/self/clear_refs").write_text("5")  # resets this process's peak
before = resident("VmRSS")
model.fit(table.X, table.y)
print((resident("VmHWM") - before) / table.X.nbytes)
