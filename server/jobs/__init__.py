"""Calibration and simulation, run outside any request."""
