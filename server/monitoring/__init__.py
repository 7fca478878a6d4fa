"""What an operator watches: logs, metrics and live counts."""
