"""Linkage quality with ground truth, after Christen & Goiser (2005)."""
