"""What surrounds a session's answers: admission, time, results and their correction."""
