"""The HTTP API. A view parses, authorises and calls one operation."""
