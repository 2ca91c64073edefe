"""Sliders, choices, toggles and vectors that a program puts on the page."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from veduta import checks

Callback = Callable[[Any], object]


class Control(ABC):
    """Its callback gets each value that is chosen on the page. Assigning `value` only updates the page."""

    kind: ClassVar[str]

    def __init__(self, label: str, callback: Callback, value: object) -> None:
        self.label, self.callback = checks.instance("label", label, str), checked_callback(callback)
        self._on_change: Callable[[], None] = lambda: None
        self.value = value

    @property
    def value(self) -> Any:
        return self._value

    @value.setter
    def value(self, value: object) -> None:
        self._value = self._checked(value)
        self._on_change()

    def from_page(self, value: object) -> Any:
        """The value that the page means. ValueError or TypeError if it is none of this control's."""
        return self._checked(value)

    def for_page(self) -> dict[str, Any]:
        return {"kind": self.kind, "label": self.label, "value": self.value}

    @abstractmethod
    def _checked(self, value: object) -> Any: ...


class Slider(Control):
    """A number from `low` to `high`: an int if they and `step` all are."""

    kind = "slider"

    def __init__(
        self, label: str, callback: Callback, low: float, high: float, value: float, step: float | None
    ) -> None:
        self.low, self.high = checks.number("low", low), checks.number("high", high, low)
        self.step = None if step is None else checks.number("step", step, positive=True)
        self._is_whole = all(isinstance(each, int) for each in (low, high, step))
        super().__init__(label, callback, value)

    def from_page(self, value: object) -> Any:
        # The page adds up steps, which may round to just past an end.
        return self._checked(min(max(checks.number("value", value), self.low), self.high))

    def for_page(self) -> dict[str, Any]:
        return super().for_page() | {"low": self.low, "high": self.high, "step": self.step}

    def _checked(self, value: object) -> float:
        number = checks.number("value", value, self.low, self.high)
        return round(number) if self._is_whole else number


class Choice(Control):
    """One of `options`, which the page shows as text."""

    kind = "choice"

    def __init__(self, label: str, callback: Callback, options: Iterable[object], value: object) -> None:
        self.options = tuple(checks.items("options", options))
        self._by_text = {str(option): option for option in self.options}
        if isinstance(options, str) or not self.options or len(self._by_text) < len(self.options):
            raise ValueError(f"options must be a list of distinct choices, got {checks.describe(options)}")
        is_given = value is not None or None in self.options
        super().__init__(label, callback, value if is_given else self.options[0])

    def from_page(self, value: object) -> Any:
        return self._by_text[checks.choice("value", value, self._by_text)]

    def for_page(self) -> dict[str, Any]:
        return super().for_page() | {"value": str(self.value), "options": list(self._by_text)}

    def _checked(self, value: object) -> object:
        return checks.choice("value", value, self.options)


class Toggle(Control):
    """True or False."""

    kind = "toggle"

    def _checked(self, value: object) -> bool:
        return checks.flag("value", value)


class Vector(Control):
    """A tuple of three numbers."""

    kind = "vector"

    def for_page(self) -> dict[str, Any]:
        return super().for_page() | {"value": list(self.value)}

    def _checked(self, value: object) -> checks.Vector:
        return checks.vector("value", value)


def checked_callback(callback: Any, name: str = "callback") -> Any:
    if not callable(callback):
        raise TypeError(f"{name} must be a function, got {checks.describe(callback)}")
    return callback
