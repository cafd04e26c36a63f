from collections import Counter
from functools import partial
from uuid import uuid4

from hypothesis import given
from hypothesis import strategies as st

from satelit_mcp.slots import SlotRequest

SLOTS = {"account": 2, "tool": 3, "worker": 4}
calls = st.tuples(st.integers(0, 3), st.integers(0, 1))
endings = st.tuples(st.integers(0, 9), st.booleans())


@given(st.lists(calls, max_size=16), st.lists(endings, max_size=20))
def test_no_limit_is_passed_and_no_call_waits_while_its_slots_are_free(calls, endings):
    example, waiting, held = uuid4(), set(), {}

    def start(call):
        waiting.remove(call)
        held[call] = call.limits

    def end(call, only_account=False):
        held[call] = call.limits[1:] if only_account else ()
        call.release(only_account=only_account)
        taken = Counter(limit for limits in held.values() for limit in limits)
        assert all(count <= number for (_, number), count in taken.items())
        assert all(any(taken[limit] == limit[1] for limit in each.limits) for each in waiting)

    for account, tool in calls:
        owners = zip(SLOTS, (account, tool, None), strict=True)
        waiting.add(call := SlotRequest(tuple(((example, kind, owner), SLOTS[kind]) for kind, owner in owners)))
        call.submit(partial(start, call))
    for place, is_at_deadline in endings:
        if running := [call for call, limits in held.items() if limits == call.limits]:
            end(running[place % len(running)], only_account=is_at_deadline)
    while running := [call for call, limits in held.items() if limits]:
        end(running[0])
    assert not waiting
