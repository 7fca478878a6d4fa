"""Marginal maximum likelihood: items and the population of abilities, estimated together."""
