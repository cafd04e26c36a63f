"""Prepared SQL, for the few statements that run on every call or refresh. One ORM read costs more than a whole call."""

from oauth.prepared.lookups import Lookup
from oauth.prepared.statements import Statement, moment
from oauth.prepared.steps import Steps, alone, shared_row, within

__all__ = ["Lookup", "Statement", "Steps", "alone", "moment", "shared_row", "within"]
