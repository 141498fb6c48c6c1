"""Counting against a full truth: by threshold, after closure, by group and between systems."""
