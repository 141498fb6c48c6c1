"""Claims files, manuscripts and verdicts."""
