"""What a test may hold: content areas, testlets, enemies and constraints on any column."""
