"""The adaptive testing engine: banks, designs, and the compiled step that runs a test."""
