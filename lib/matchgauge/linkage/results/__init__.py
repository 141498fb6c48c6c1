"""What an evaluation returns, and its tables, sentences and figures."""
