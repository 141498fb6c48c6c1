"""What neither paper has: our estimators and intervals, and the field's other measures.

For records, with a full truth: `measures`, `thresholds`, `weights`, `clusters` and `differences`.
For records, from a sample: `sampling` (checked pairs) and `entities` (whole entities).
For placenames: `estimator`, `departures`, `risk` and `measured`.
For published numbers: `printed` and `feasibility`.
"""
