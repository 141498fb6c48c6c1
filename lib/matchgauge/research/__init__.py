"""Claims, recorded values, running notebooks and writing reports."""
