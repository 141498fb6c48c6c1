"""What each kind of file needs before it is a table, and the TOML files that people write."""
