"""What the calendar in `examples/` has to deliver to a real client."""

import re

from tests.interop.driver import CLIENTS, connected, tool_call
from tests.interop.person import Person


def assert_an_sdk_client_uses_the_calendar(url, email):
    person = Person(url, email)
    with connected(CLIENTS["python-modern"], f"{url}/mcp") as client:
        tools = {"list_events", "add_event", "delete_event", "add_weekly", "get_account", "job_status"}
        assert set(client.list_tools()) == tools

        event = client.call("add_event", person.signs_in_and_approves, title="Dentist", starts="2100-03-01T09:00")
        assert "Delete events" in person.consent_screen
        assert not re.search(r"(?i)price", person.consent_screen + person.connected_apps())

        deletion = tool_call("delete_event", id=event["id"])
        client.send(deletion)
        assert client.call("list_events")["events"] == [event]
        client.send(deletion | {"answer": {"delete": True}})
        assert client.call("list_events")["events"] == []
        assert client.asked == ["Delete “Dentist”?"] * 2

        assert len(client.call("add_weekly", title="Choir", first="2100-01-07T19:00", weeks=3)["events"]) == 3
        assert client.progress[-3:] == [1, 2, 3]
