"""Gazetteer completeness and match precision without truth, after Doerr & Papagelis (2007)."""
