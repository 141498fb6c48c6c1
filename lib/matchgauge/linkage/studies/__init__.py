"""The experiments and figures of Christen & Goiser, and the stand-in for their data."""
