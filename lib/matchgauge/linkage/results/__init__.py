"""What evaluations and estimates return. A result holds counts, and is a stored format."""
