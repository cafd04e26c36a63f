"""Comparing shop prices: the shipped tools, which another app can replace."""
