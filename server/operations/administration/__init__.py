"""What administrators do: browse, edit banks, and answer for one person's data."""
