"""While the database is down, machine endpoints say "later". On 401 or `invalid_grant` clients would sign out."""

from django.db import InterfaceError, OperationalError

DATABASE_DOWN = (OperationalError, InterfaceError)
RETRY_AFTER = {"retry-after": "5"}
