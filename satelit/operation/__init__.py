"""What an operator watches: health, logs and metrics."""
