"""Scripts that build the files in data/, each run as `python -m data_builders.NAME`."""
