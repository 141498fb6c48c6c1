"""Studies of error and coverage, each run as `python -m studies.NAME`. The docs quote them."""
