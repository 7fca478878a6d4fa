"""How precise the measures are, by the Rasch model and by classical test theory."""
