"""What the server does, free of HTTP, so that the API, pages and commands share it."""
