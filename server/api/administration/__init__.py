"""The routes of administrators, and the lists that a read key shares with them."""
