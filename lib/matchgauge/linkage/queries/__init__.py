"""From tables of pairs, labels and truth to counts, in DuckDB or Spark."""
