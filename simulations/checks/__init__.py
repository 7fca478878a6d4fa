"""The parts of a check: what counting shows, what a trial shows, and the items that would help."""
