"""How good the matches are: estimated from the hits, measured on a truth, and for each match."""
