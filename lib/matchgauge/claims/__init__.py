"""Claims files and verdicts."""
