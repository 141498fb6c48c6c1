"""Drawing pairs or records to check, and counting what the completed sheets say."""
