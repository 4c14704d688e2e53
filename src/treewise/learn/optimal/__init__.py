"""The optimal learner: of all binary trees within the limits, the one with the least error on the rows.

problem.py states what is minimised, and orders.py which splits are covered. search.py is the branch and
bound, ranges.py its bounds, and stumps.py its inner loop. solver.py runs it against the clock.
"""

from time import monotonic

from treewise.engine.source import LocalSource
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.learner import Job, Learner, Outcome
from treewise.learn.optimal.sizes import cross_validated
from treewise.learn.optimal.solver import Solver
from treewise.tree.model import Model

# Far beyond what can be proved. The search calls itself once for each level.
_DEEPEST = 20


def learn(job: Job, default: Learner) -> Outcome:
    """The search starts from the tree that `default` grows."""
    settings, name = job.settings, option("algorithm", "optimal")
    depth, deadline = int(settings.max_depth or 0), monotonic() + float(settings.time_limit or 0)
    if not isinstance(job.data.source, LocalSource):
        raise TreewiseError(f"{name} does not run on a cluster. Train it on one machine.")
    if settings.criterion not in ("gini", "squared_error"):  # other settings may imply a criterion
        raise TreewiseError(f"{option('criterion', settings.criterion)} does not apply to {name}.")
    if depth > _DEEPEST:
        raise TreewiseError(f"{name} takes a {option('max_depth')} of at most {_DEEPEST}; 2 to 4 is usual.")
    leaves = min(2**depth, int(settings.max_leaf_nodes or 2**depth))
    if settings.prune == "cv" and min(leaves, len(job.data)) > 1:
        return Outcome(cross_validated(job, default, min(leaves, len(job.data)), deadline))
    tree, proof = Solver(job, job.data, default).best(leaves, deadline, job.progress)
    return Outcome(Model(tree, {}, proof=proof))
