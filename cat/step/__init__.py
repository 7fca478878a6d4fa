"""The compiled step of a test: record a score, estimate, test the stop rules, choose an item."""
