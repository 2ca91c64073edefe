"""Branches and loops, when pixels disagree about them.

Both sides of a branch are traced, and each variable then becomes a choice between its two values.
`return`, `break` and `continue` set flags, which are variables like any other, and whatever follows
takes effect only where no flag is set.
"""

from collections.abc import Callable
from typing import NamedTuple

from veduta.shading.shaders.inputs import Light
from veduta.shading.shaders.values import Loop, Scalar, Value, choose, either, is_truth, number, pair

# No variable of the user's can have these names.
RESULT, RETURNED, BROKEN, CONTINUED = "return value", "return", "break", "continue"
_FLAGS_DOWN = dict.fromkeys((RETURNED, BROKEN, CONTINUED), False)

Variables = dict[str, Value]


class Unusable(NamedTuple):
    """The value of a variable that it would be a mistake to read."""

    reason: str


class Context:
    """What all the functions of one shader share while it is traced."""

    def __init__(self) -> None:
        self.steps = self.calls = 0
        self.conditions = 0  # how many undecided branches and loops the present statement is in
        self.is_in_lights = False
        # Tests that what was read from outside the shader is still the same.
        self.guards: list[Callable[[], bool]] = []


class Flow:
    """The variables of one call of a function."""

    def __init__(self, context: Context, arguments: Variables) -> None:
        self.context, self.variables = context, arguments | _FLAGS_DOWN

    def has_left(self) -> Value:
        """Where the present block has been left."""
        return either(self.variables[RETURNED], either(self.variables[BROKEN], self.variables[CONTINUED]))

    def _attempt(self, start: Variables, run: Callable[[], object]) -> Variables:
        self.variables = dict(start)
        self.context.conditions += 1
        run()
        self.context.conditions -= 1
        return self.variables

    def branch(self, condition: Value, yes: Callable[[], object], no: Callable[[], object]) -> None:
        if not isinstance(condition, Scalar):
            (yes if condition else no)()
            return
        before = self.variables
        a, b = self._attempt(before, yes), self._attempt(before, no)
        self.variables = {}
        for name in a | b:
            # A side that has returned has no more use for its variables.
            sides = [each for each in (a, b) if _is_hidden(name) or each[RETURNED] is not True] or [a, b]
            having = [each for each in sides if name in each]
            if len(having) == 2:
                self.variables[name] = _merge(name, condition, a[name], b[name])
            elif name == RESULT or all(name in each or _has_jumped(each) for each in sides):
                self.variables[name] = (having or [a | b])[0][name]
            else:
                self.variables[name] = Unusable("is set on only one side of an `if`: set it before, too")

    def unless_left(self, run: Callable[[], object]) -> None:
        left, before = self.has_left(), self.variables
        if not isinstance(left, Scalar):
            if not left:
                run()
            return
        waiting = either(before[BROKEN], before[CONTINUED])
        after = self._attempt(before | _FLAGS_DOWN, run)
        for name, old in before.items():
            if not isinstance(old, Unusable):
                after[name] = _merge(name, left if _is_hidden(name) else waiting, old, after[name])

    def for_each_light(self, turn: Callable[[Light], object]) -> None:
        """Trace `turn` until it is clear which variables it carries, and in what form: 0 may become RGB."""
        if self.context.is_in_lights:
            raise TypeError("a loop over the lights cannot be inside another")
        self.context.is_in_lights = True
        before, is_settled = dict(self.variables), False
        carried: dict[str, None] = {}
        while not is_settled:
            loop = Loop()
            start = before | {name: _carry(loop, before[name]) for name in carried}
            after = self._attempt(start, lambda: turn(Light(loop)))  # noqa: B023
            is_settled = True
            for name, new in after.items():
                old = before.get(name, _zeroed(new) if name == RESULT else _LOCAL)
                if new is start.get(name) or isinstance(old, Unusable):
                    continue
                try:
                    before[name] = pair(old, new, lambda a, b: a if is_truth(b) else number(a))
                except TypeError:
                    before[name], is_settled = Unusable("changes its kind from one light to the next"), False
                    carried.pop(name, None)
                    continue
                is_settled &= name in carried and _form(before[name]) == _form(old)
                carried[name] = None
        self.context.is_in_lights = False
        self.variables = dict.fromkeys(after, _LOCAL) | before
        for name in carried:
            self.variables[name] = pair(start[name], after[name], lambda a, b: _close(loop, a, b))


_LOCAL = Unusable("is set only inside the loop over the lights, and there may be none: set it before, too")


def _is_hidden(name: str) -> bool:
    return name == RESULT or name in _FLAGS_DOWN


def _has_jumped(variables: Variables) -> bool:
    return any(variables[flag] is True for flag in _FLAGS_DOWN)


def _merge(name: str, condition: Value, yes: Value, no: Value) -> Value:
    for each in (yes, no) if isinstance(condition, Scalar) else ():
        if isinstance(each, Unusable):
            return each
    try:
        return choose(condition, yes, no)
    except TypeError as error:
        if name == RESULT:
            raise
        return Unusable(f"depends on a branch: {error}")


def _form(value: Value) -> str:
    return repr(pair(value, value, lambda each, _: is_truth(each)))


def _zeroed(value: Value) -> Value:
    return pair(value, value, lambda each, _: False if is_truth(each) else 0.0)


def _carry(loop: Loop, value: Value) -> Value:
    def variable(initial: Value, _: Value) -> Scalar:
        carried = Scalar("carried", is_truth=is_truth(initial), varies=True, loop=loop)
        loop.initial[carried] = initial
        return carried

    return pair(value, value, variable)


def _close(loop: Loop, carried: Scalar, following: Value) -> Scalar:
    """Say what a carried variable becomes in one turn, and get its value after the last."""
    loop.following[carried] = following if carried.is_truth else number(following)
    result = Scalar("{}", carried, is_truth=carried.is_truth, origin=loop)
    result.loop = None
    return result
