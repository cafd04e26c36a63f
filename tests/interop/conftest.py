import pytest
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

from tests.interop.person import Person
from tests.interop.wire import Exchange


@pytest.fixture
def wire(monkeypatch):
    """What the server answers, in order, with lines such as `POST /mcp 401`. A client's own word is not enough."""
    exchanges = []
    send = RequestResponseCycle.send

    async def note_and_send(cycle, message):
        if message["type"] == "http.response.start":
            headers = {name.decode(): value.decode() for name, value in cycle.scope["headers"]}
            exchanges.append(Exchange(f"{cycle.scope['method']} {cycle.scope['path']} {message['status']}", headers))
        await send(cycle, message)

    monkeypatch.setattr(RequestResponseCycle, "send", note_and_send)
    return exchanges


@pytest.fixture
def person(url, user):
    return Person(url, user.email)
