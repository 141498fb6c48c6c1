"""Labelling a sheet in Jupyter."""
