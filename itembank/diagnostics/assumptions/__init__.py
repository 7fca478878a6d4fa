"""Whether the answers meet what the Rasch model assumes of them."""
