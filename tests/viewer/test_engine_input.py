"""Checking and merging messages, and pacing the answers."""

import math

import pytest

from veduta.viewer.inbox import CAPACITY, Inbox
from veduta.viewer.pacing import BUDGET_SECONDS, Pace
from veduta.viewer.protocol import BadMessage, checked

SIZE = {"type": "size", "width": 10, "height": 10, "backdrop": "#000000"}
BAD = [
    None,
    [],
    {},
    {"type": []},
    {"type": "eval"},
    {"type": "fit", "extra": 1},
    {"type": "fit", "stamp": "1"},
    {"type": "orbit", "dx": 0},
    *(
        {"type": "orbit", "dx": 0, "dy": each}
        for each in (math.nan, math.inf, 10**5000, [10**5000], True, "1")
    ),
    *(SIZE | {"width": each} for each in (0, -1, 8193, 1.5, None)),
    SIZE | {"width": 8192, "height": 8192},
    SIZE | {"backdrop": "picture.png"},
    SIZE | {"backdrop": "#000000\n"},
    {"type": "zoom", "factor": 0, "x": 0, "y": 0},
    {"type": "set", "name": "lock", "value": None},
    {"type": "set", "name": "slice_axis", "value": True},
    {"type": "set", "name": "method", "value": ["path"]},
    {"type": "control", "id": 0, "value": [0, 0, math.nan]},
    {"type": "key", "key": "a" * 100, "shift": False, "ctrl": False, "alt": False},
]


@pytest.mark.parametrize("number", range(len(BAD)))
def test_malformed_messages_are_refused(number):
    with pytest.raises(BadMessage):
        checked(BAD[number])


def test_drags_are_merged_but_not_across_a_click():
    inbox, orbit, click = Inbox(), {"type": "orbit", "dx": 0.25, "dy": 0}, {"type": "click", "x": 0, "y": 0}
    for message in (orbit, orbit, orbit, click, orbit):
        inbox.put(checked(message))
    assert inbox.take() == [orbit | {"dx": 0.75}, click, orbit]


def test_a_flood_is_bounded_and_loses_no_size():
    inbox = Inbox()
    for number in range(10 * CAPACITY):
        inbox.put({"type": "control", "id": number, "value": 0})
        inbox.put({"type": "fit"})
    inbox.put(SIZE)
    messages = inbox.take()
    assert len(messages) == CAPACITY + 1 and SIZE in messages


def paced(geometry_seconds, seconds_at_full_size):
    pace = Pace()
    for _ in range(40):
        size, _ = pace.choose((1280, 720))
        seconds = geometry_seconds + seconds_at_full_size * size[0] * size[1] / (1280 * 720)
        pace.note(size, seconds, geometry_seconds)
    return size, seconds


def test_resolution_drops_just_enough():
    assert 0.7 * BUDGET_SECONDS < paced(0.002, 0.06)[1] < 1.1 * BUDGET_SECONDS


@pytest.mark.parametrize("geometry_seconds", [0.001, 0.2])
def test_resolution_stays_where_pixels_are_not_the_cost(geometry_seconds):
    assert paced(geometry_seconds, 0.01)[0] == (1280, 720)
