"""The whole loop on built-in questions: pilot, calibrate, simulate, publish and take the test."""
