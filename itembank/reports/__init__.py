"""Results for people to read: tables, figures, and the pages that hold them."""
