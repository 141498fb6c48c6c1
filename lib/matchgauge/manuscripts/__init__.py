"""What a manuscript prints: its words and its tables, from a PDF, LaTeX or Markdown."""
