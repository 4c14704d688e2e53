"""The default learner: a search for the best small tree. `learner.py` gives the outline."""
