"""Pages, saved results, and what it takes to rebuild a report."""
