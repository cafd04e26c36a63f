"""E-mail that is stored before it is sent, so that a slow mail server loses nothing and holds up no request."""
