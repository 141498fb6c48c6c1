"""What the placename commands return, and its tables, sentences and figures."""
