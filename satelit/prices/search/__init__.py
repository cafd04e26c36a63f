"""Search. The language work is done in Python, alike for names and queries, so both databases answer the same."""
