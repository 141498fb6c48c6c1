"""The experiments, tables and figures of the notebooks on Doerr and Papagelis (2007)."""
