"""Prepared SQL, for the few statements that run on every call or refresh. One ORM read costs more than a whole call."""

from oauth.prepared.lookups import Lookup
from oauth.prepared.statements import Statement, moment

__all__ = ["Lookup", "Statement", "moment"]
