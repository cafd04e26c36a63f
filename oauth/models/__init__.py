from oauth.models.attempts import Attempt
from oauth.models.clients import BlockedHost, Client, Copy
from oauth.models.connections import Activity, Code, Connection
from oauth.models.counters import Counter
from oauth.models.keys import SigningKey
from oauth.models.resources import OutsideResource

__all__ = [
    "Activity",
    "Attempt",
    "BlockedHost",
    "Client",
    "Code",
    "Connection",
    "Copy",
    "Counter",
    "OutsideResource",
    "SigningKey",
]
