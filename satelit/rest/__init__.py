"""The REST twin: the tools of `/mcp` behind the same gate, for callers with an API key."""
