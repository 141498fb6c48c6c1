"""A curator's sheets and labels, the rules that choose a place, and the linked file."""
