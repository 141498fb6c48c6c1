"""Notebooks and commands in a working copy, and what they record."""
