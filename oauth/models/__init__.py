from oauth.models.attempts import Attempt
from oauth.models.clients import Client
from oauth.models.connections import Activity, Code, Connection
from oauth.models.counters import Counter
from oauth.models.keys import SigningKey

__all__ = ["Activity", "Attempt", "Client", "Code", "Connection", "Counter", "SigningKey"]
