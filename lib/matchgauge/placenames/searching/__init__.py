"""Finding each name's hits in a gazetteer."""
