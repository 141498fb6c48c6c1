"""Reading pairs, clusters, records and the truth, and finding the columns for each role."""
