"""The admin's view of the authorization server. No page shows a hash, and none can make a token."""

from oauth.admin import clients, connections, keys, resources

__all__ = ["clients", "connections", "keys", "resources"]
