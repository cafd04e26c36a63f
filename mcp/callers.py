from dataclasses import dataclass
from uuid import UUID


@dataclass(slots=True, kw_only=True)
class Caller:
    """Who is calling. A new one is made for each request, so nothing on it passes between callers."""

    address: str
    user_id: int | None = None
    """The account's primary key. It is `None` only in a tool that allows a trial."""
    email: str = ""
    is_staff: bool = False
    language: str = "en"
    """The language to answer in."""
    connection_id: UUID | None = None
    """The approval that the caller's token came from."""
