"""How well the answers of each item, each person and the whole test follow the model."""
