"""Reading lists of names and gazetteers, with their areas and spellings."""
