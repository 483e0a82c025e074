"""The geometry of a small chart. The template writes it as SVG, and the style sheet colours it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

XY = tuple[float, float]
_SYMBOLS = {  # paths from a point. A dot is a line of no length with round ends
    "dot": "h0",
    "cross": "m-2-2l4 4m0-4l-4 4",
    "diamond": "m0-5l5 5-5 5-5-5z",
}


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    is_log: bool = False

    def share(self, value: float) -> float:
        if self.is_log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def percent(self, value: float) -> str:
        return f"{self.share(value):.1%}"

    @classmethod
    def linear(cls, values: Iterable[float], whole: bool = False) -> Self:
        """Wide enough for all `values`, with two to five round ticks."""
        finite = list(filter(math.isfinite, values)) or [0.0]
        low, high = min(finite), max(finite)
        margin = 0.07 * (high - low) if not math.isclose(low, high, rel_tol=1e-4) else max(0.02 * abs(low), 1)
        low, high = low - margin, high + margin
        unit = 10.0 ** math.floor(math.log10((high - low) / 5))
        step = max(whole, next(unit * times for times in (1, 2, 5, 10, 20) if (high - low) / (unit * times) < 5))
        ticks = [step * index for index in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return cls(low, high, {tick: _short(tick) for tick in ticks})

    @classmethod
    def logarithmic(cls, values: Sequence[float]) -> Self:
        low, high = min(values) / 1.2, max(values) * 1.2
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        for digits in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
            ticks = [tick for power in powers for digit in digits if low <= (tick := digit * 10.0**power) <= high]
            if len(ticks) <= 4:
                break
        return cls(low, high, {tick: _short(tick) for tick in thinned(ticks, 4)}, is_log=True)

    @classmethod
    def named(cls, names: Sequence[str]) -> Self:
        """The names stand at 0, 1 and so on. Those that would overlap are left out."""
        room = max(2, 26 // (1 + max(map(len, names))))
        return cls(-0.5, len(names) - 0.5, dict(thinned(list(enumerate(names)), room)))


def thinned[T](items: Sequence[T], most: int) -> Sequence[T]:
    """At even intervals, from the first."""
    return items[:: math.ceil(len(items) / most) or 1]


def _short(value: float) -> str:
    if 0 < abs(value) < 1e-3:
        digits, _, power = f"{value:.2e}".partition("e")
        return f"{float(digits):g}e{int(power)}"
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"


class Layer(NamedTuple):
    style: str  # classes of the style sheet
    path: str


class Label(NamedTuple):
    style: str
    x: int
    y: int
    text: str


@dataclass
class Panel:
    title: str
    x_name: str
    x: Axis
    y: Axis
    width: int = 180
    height: int = 140
    layers: list[Layer] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    left, top = 34, 6

    @property
    def right(self) -> int:
        return self.width - 8

    @property
    def bottom(self) -> int:
        return self.height - 30

    def across(self, value: float) -> int:
        return round(self.left + self.x.share(value) * (self.right - self.left))

    def down(self, value: float) -> int:
        return round(self.bottom - self.y.share(value) * (self.bottom - self.top))

    def _places(self, points: Iterable[XY]) -> list[str]:
        return [f"{self.across(x)} {self.down(y)}" for x, y in points if math.isfinite(y)]

    def lines(self, style: str, lines: Iterable[Iterable[XY]]) -> None:
        if paths := [f"M{' '.join(places)}" for line in lines if len(places := self._places(line)) > 1]:
            self.layers.append(Layer(f"line {style}", "".join(paths)))

    def levels(self, style: str, values: Iterable[float]) -> None:
        self.lines(style, ([(self.x.low, value), (self.x.high, value)] for value in values))

    def marks(self, style: str, points: Iterable[XY], symbol: str = "dot") -> None:
        if places := self._places(points):
            self.layers.append(Layer(f"{symbol} {style}", "".join(f"M{at}{_SYMBOLS[symbol]}" for at in places)))

    def badge(self, style: str, point: XY, text: str) -> None:
        """A mark with a text on it, which is told from the others without colour too."""
        self.labels.append(Label(style, self.across(point[0]), self.down(point[1]), text))
