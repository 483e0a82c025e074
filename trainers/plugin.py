"""What a plug-in file imports, and how one is loaded. docs/ideas.md describes the interface."""

import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from torch import nn

from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.presets import PRESETS, preset_name
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.settings import Pretraining, Value
from sb.search_spaces.specs import Plugin
from sb.trainers.models.objectives import OBJECTIVES, MaskedTokens, Objective, ReplacedTokens
from sb.trainers.models.packing import Packed
from sb.trainers.models.shape import OwnAttention, Shape

__all__ = ["MaskedTokens", "Packed", "Pretraining", "ReplacedTokens", "Shape", "attention", "objective", "preset"]

Attends = TypeVar("Attends", bound=type[nn.Module])
Learns = TypeVar("Learns", bound=type[Objective])


class OwnPreset(NamedTuple):
    name: str
    base: str
    settings: dict[str, Value]


@dataclass(frozen=True)
class Registry:
    """The built-in choices, and those that a job's plug-ins add."""

    attentions: dict[str, OwnAttention | None] = field(default_factory=lambda: {Pretraining.attention: None})
    objectives: dict[str, type[Objective]] = field(default_factory=OBJECTIVES.copy)
    presets: dict[str, OwnPreset] = field(default_factory=dict)


_loading = ContextVar[Registry]("loading")


def attention(name: str) -> Callable[[Attends], Attends]:
    def register(module: Attends) -> Attends:
        if not (isinstance(module, type) and issubclass(module, nn.Module)):
            raise InputError("an attention is a subclass of torch.nn.Module")
        _add(_registry().attentions, name, OwnAttention(name, module))
        return module

    _check_name(name)
    return register


def objective(name: str) -> Callable[[Learns], Learns]:
    def register(model: Learns) -> Learns:
        if not (isinstance(model, type) and issubclass(model, MaskedTokens | ReplacedTokens)):
            raise InputError("an objective is a subclass of MaskedTokens or ReplacedTokens")
        _add(_registry().objectives, name, model)
        return model

    _check_name(name)
    return register


def preset(name: str, base: str, **settings: Value) -> None:
    _check_name(name)
    if preset_name(name):
        raise InputError(f"{name!r} is one of the paper's presets")
    if (known := preset_name(base)) is None:
        raise unknown("base preset", base, PRESETS)
    values = Pretraining.read(settings.items())
    _add(_registry().presets, name, OwnPreset(name, known, values))


def _registry() -> Registry:
    """A plug-in that is run or imported directly, as by its author's tests, registers nothing."""
    return _loading.get(Registry())


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_-]{0,59}", name):
        raise InputError(f'give a name of lower-case letters, digits, _ and -, such as "my_idea", not {name!r}')


def _add(table: dict[str, Any], name: str, item: object) -> None:
    if name in table:
        raise InputError(f"the name {name!r} is taken, by sb or by a plug-in that this model has already")
    table[name] = item


def load(plugins: Iterable[Plugin]) -> Registry:
    registry = Registry()
    for plugin in plugins:
        for kind, table in vars(registered_by(plugin)).items():
            for name, item in table.items():
                _add(getattr(registry, kind), name, item)
    return registry


def _file_name(plugin: Plugin) -> str:
    return f"sb_plugin_{fingerprint(plugin.source)}/{plugin.name}"


def _lines(plugin: Plugin, error: BaseException) -> list[int | None]:
    return [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _file_name(plugin)]


def place_of(plugin: Plugin, error: BaseException) -> str:
    """Words for the plug-in's last line that `error` passed through, if it passed through any."""
    return f" at line {lines[-1]} of {plugin.name}" if (lines := _lines(plugin, error)) else ""


@cache
def registered_by(plugin: Plugin) -> Registry:
    """Runs the file, once in a process."""
    module = ModuleType(_file_name(plugin).partition("/")[0])
    sys.modules[module.__name__] = module  # dataclasses look their module up
    place = _file_name(plugin)
    linecache.cache[place] = len(plugin.source), None, plugin.source.splitlines(keepends=True), place  # for tracebacks
    module.__file__, token = place, _loading.set(own := Registry({}, {}, {}))
    try:
        with redirect_stdout(sys.stderr):  # stdout is for results
            exec(compile(plugin.source, place, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = _lines(plugin, error)
        line, text = lines[-1] if lines else getattr(error, "lineno", 1), getattr(error, "msg", error)
        cause = text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
        raise InputError(f"The plug-in {plugin.name} failed at line {line}: {cause}") from error
    finally:
        _loading.reset(token)
    return own
