from contextlib import ExitStack

from playbooks.domain.capacity import Capacity, Slots


def test_a_team_fills_only_the_shared_slots_and_each_other_team_still_gets_one():
    slots = Slots(Capacity(shared=2, reserved=2))
    with ExitStack() as stack:
        given = [stack.enter_context(slots.held_for_one_of([t])) for t in (1, 1, 1, 2, 2, 3, 4)]
        assert given == [1, 1, None, 2, None, 3, None]
    with slots.held_for_one_of([4]) as team:
        assert team == 4


def test_a_free_slot_goes_to_the_team_with_the_fewest_and_then_round():
    slots, order = Slots(Capacity(shared=2, reserved=0)), []
    with slots.held_for_one_of([1]):
        for _ in range(4):
            with slots.held_for_one_of([1, 2, 3]) as team:
                order.append(team)
    assert order == [2, 3, 2, 3]
