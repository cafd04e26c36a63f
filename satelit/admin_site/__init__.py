"""Django's admin under the service's name, behind its sign-in, with the service's state on the first page."""
