"""Judges a calibration: fit, the model's assumptions, and precision."""
