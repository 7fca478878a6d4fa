"""The pictures of a diagnosis. Each is a matplotlib figure, made without pyplot."""
