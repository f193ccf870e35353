"""Selecting a candidate and refitting it: the one routine of the estimators and the experiments."""
