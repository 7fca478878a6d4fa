"""Item measures from responses."""
