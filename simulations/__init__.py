"""Runs designs on simulated people."""
