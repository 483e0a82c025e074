"""From a study's file to the requests of each variant. A mistake is reported with its key."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from sb.scheduler.adding.checks.plugins import own_preset, read_plugins
from sb.scheduler.adding.option import several, text, whole
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest, Request
from sb.search_spaces.errors import InputError, unknown
from sb.search_spaces.footnotes.protocol import show
from sb.search_spaces.presets import preset_name
from sb.search_spaces.settings import Finetuning, Pretraining, Training
from sb.search_spaces.tasks import GLUE, plain
from sb.store.results.study_rows import FINETUNE

MAX_VARIANTS, MAX_PRETRAINING_SEEDS, _MAX_BYTES = 200, 20, 1 << 20
_KEYS = ("name", "pretrain", "variants", "finetune", "provenance")
_NOT_COLUMNS = ("seeds", "priority", "milestones")
Options = dict[str, Any]


@dataclass(frozen=True)
class VariantPlan:
    name: str
    key: str  # of its table in the file
    pretrainings: list[PretrainRequest]  # one for each seed; none if it only finetunes
    finetunings: list[tuple[str, FinetuneRequest]]  # each with its key. Their model is a stand-in if it pretrains
    options: Options


@dataclass(frozen=True)
class StudyPlan:
    name: str
    variants: list[VariantPlan]
    provenance: Mapping[str, Any]


@contextmanager
def at(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def read_study(path: Path, pretrained: Mapping[str, str | None]) -> StudyPlan:
    """Paths stay as they are written, relative to the file. `pretrained` has the preset of each job's name."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"it is larger than the limit of {_MAX_BYTES >> 20} MB for a study.")
        top = _table(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"it cannot be read as TOML: {error}") from error
    for key in top.keys() - set(_KEYS):
        raise unknown("key", key, _KEYS)
    name = _name("name", top.get("name", path.stem))
    if plain(name) == GLUE.name:
        raise InputError("name: a study cannot be called glue.")
    shared = _options("pretrain", top.get("pretrain", {}), PretrainRequest, Pretraining)
    tables = top["finetune"] if isinstance(top.get("finetune"), list) else [top.get("finetune", {})]
    keys = [f"finetune[{n}]" if len(tables) > 1 else "finetune" for n in range(1, len(tables) + 1)]
    tuning = {key: _options(key, table, FinetuneRequest, Finetuning) for key, table in zip(keys, tables, strict=True)}
    with at("variants"):
        named = _table(top.get("variants", {}), keep_keys=True) or _implied_variants(shared, tuning)
    plans, at_hand = (
        list[VariantPlan](),
        {preset for job, preset in pretrained.items() if not job.startswith(f"{name}/")},
    )
    for variant, table in named.items():
        key = f"variants.{_name('variants', variant)}" if "variants" in top else "pretrain" if shared else "finetune"
        plans += _plans(name, variant, key, table, shared, tuning, at_hand)
        if len(plans) > MAX_VARIANTS:
            raise InputError(f"it has more than the limit of {MAX_VARIANTS} variants.")
    if len({plan.name for plan in plans}) < len(plans):
        raise InputError("two variants come to the same name. Rename one, or remove a value that is listed twice.")
    with at("provenance"):
        return StudyPlan(name, _sharing(plans), _table(top.get("provenance", {})))


def _sharing(plans: list[VariantPlan]) -> list[VariantPlan]:
    """Variants that differ only in finetuning share the pretraining of the first of them."""
    firsts: dict[str, PretrainRequest] = {}
    return [
        replace(
            plan, pretrainings=[firsts.setdefault(repr(replace(item, name=None)), item) for item in plan.pretrainings]
        )
        for plan in plans
    ]


def _name(key: str, name: object) -> str:
    if (
        not isinstance(name, str)
        or not name.strip()
        or name != name.strip()
        or not name.isprintable()
        or {"/", "@"} & set(name)
    ):
        raise InputError(f"{key}: a name is printable text with no / and no @, unlike {name!r}.")
    return name


def _table(given: object, keep_keys: bool = False) -> Options:
    if not isinstance(given, dict):
        raise InputError(f"it must be a table, not {given!r}.")
    table = given if keep_keys else {key.lower().replace("-", "_"): value for key, value in given.items()}
    if len(table) < len(given):
        raise InputError("it has one key twice, in two spellings.")
    return dict(table)


def _options(key: str, given: object, kind: type[Request], stage: type[Training]) -> Options:
    """By the command's flags, each checked by itself. Under `set`, every value becomes a list."""
    known = {name: option for option in kind.options() for name in (option.name, option.flag[2:].replace("-", "_"))}
    found: Options = {}
    with at(key):
        table = _table(given)
    for name, value in table.items():
        with at(f"{key}.{name}"):
            if name == "seeds" and kind is PretrainRequest:
                found[name] = whole(1, MAX_PRETRAINING_SEEDS)(name, value)
                continue
            if name == "name":
                raise InputError("a variant's name is that of its table.")
            if name not in known:
                hint = f" It is a setting: write set = {{{name} = ...}}." * (name in stage.rules())
                raise InputError(hint.strip()) if hint else unknown("option", name, [n for n in known if n != "name"])
            flag = known[name].flag[2:].replace("-", "_")
            if flag == "set":
                value = _table(value)
            else:
                known[name].read(known[name].flag, value)
        if flag == "no_prune":  # which `prune = false` also says
            flag, value = "prune", bool(value) == (name == "prune")
        found[flag] = {k: _choices(f"{key}.set.{k}", stage, k, v) for k, v in value.items()} if flag == "set" else value
    return found


def _choices(key: str, stage: type[Training], setting: str, given: object) -> list[Any]:
    with at(key):
        if given == []:
            raise InputError("its list is empty.")
        return [stage.rule(setting).read(setting, value) for value in (given if isinstance(given, list) else [given])]


def _implied_variants(shared: Options, tuning: dict[str, Options]) -> Options:
    """A file with no variants has one for each of its models."""
    models = [
        model
        for table in ([shared] if shared else tuning.values())
        for model in several(text)("model", table.get("model", ()))
    ]
    if not models:
        raise InputError("there are none, and neither [pretrain] nor [finetune] names a model.")
    names = [Path(model).name.replace("@", "-") for model in dict.fromkeys(models)]
    if len(set(names)) < len(names):
        raise InputError("two of the models end in the same name. Give each a table of its own under [variants].")
    extra = {"seeds": shared.get("seeds", 1)} if shared else {}  # so that it is pretrained, whatever its model is
    return {name: {"model": model, **extra} for name, model in zip(names, dict.fromkeys(models), strict=True)}


def _merged(shared: Options, own: Options) -> Options:
    """A variant's own length replaces the shared one, however each is given."""
    if own.keys() & {"steps", "budget"} or "steps" in own.get("set", {}):
        shared = {key: value for key, value in shared.items() if key not in ("steps", "budget")}
        shared |= {"set": {key: value for key, value in shared.get("set", {}).items() if key != "steps"}}
    return shared | own | {"set": shared.get("set", {}) | own.get("set", {})}


def _grid(settings: dict[str, list[Any]]) -> Iterator[tuple[Options, list[str]]]:
    """Each choice of values, and the words that tell it from the others."""
    if prod(map(len, settings.values())) > MAX_VARIANTS:
        raise InputError(f"its grid has more than the limit of {MAX_VARIANTS} variants.")
    for values in product(*settings.values()):
        chosen = dict(zip(settings, values, strict=True))
        yield chosen, [f"{key}={_exactly(value)}" for key, value in chosen.items() if len(settings[key]) > 1]


def _exactly(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else show(value)


def _plans(
    study: str,
    variant: str,
    key: str,
    given: object,
    shared: Options,
    tuning: dict[str, Options],
    at_hand: set[str | None],
) -> Iterator[VariantPlan]:
    with at(key):
        table = _table(given)
    own_tuning = _options(f"{key}.finetune", table.pop("finetune", {}), FinetuneRequest, Finetuning)
    own = _options(key, table, PretrainRequest, Pretraining)
    pretrain, tunings = _merged(shared, own), {name: _merged(item, own_tuning) for name, item in tuning.items()}
    first = next(iter(tunings.values()))
    with at(key):
        models = several(text)("model", pretrain.get("model") or first.get("model") or ())
        if len(models) != 1:
            raise InputError(f"it needs one model, here or under [pretrain], and has {len(models)}.")
        theirs = own_preset(read_plugins(several(text)("plugin", pretrain.get("plugin", ()))), models[0])
        preset = theirs.name if theirs else preset_name(models[0])
        # A model that stands alone in its table is used as it is, unless it is a preset that is yet to be made.
        pretrains = bool(
            own.keys() - {"model"} or (shared and not own) or (preset and (shared or preset not in at_hand))
        )
        grid = {name: values for item in tunings.values() for name, values in item["set"].items() if len(values) > 1}
        for name, values in (setting for item in tunings.values() for setting in item["set"].items()):
            if len(values) > 1 and values != grid[name]:
                raise InputError(f"two finetune tables list different values of {name}. Give them the same list.")
        cells = list(product(_grid(pretrain["set"] if pretrains else {}), _grid(grid)))
    for (settings, words), (tuned, more) in cells:
        stem, seeds = ",".join([variant, *words]), pretrain.get("seeds", 1)
        options = {name: value for name, value in pretrain.items() if name not in ("set", "seeds")} if pretrains else {}
        options |= {"model": models[0]}
        with at(key):
            pretrainings = [
                PretrainRequest.from_data(
                    options
                    | {"set": settings, "seed": (seed := int(options.get("seed", 0)) + turn)}
                    | {"name": f"{study}/{stem}" + f"-seed{seed}" * bool(turn)}
                )
                for turn in range(seeds * pretrains)
            ]
        finetunings, columns = [], options | settings
        for name, item in tunings.items():
            chosen = {k: tuned[k] if len(values) > 1 else values[0] for k, values in item["set"].items()}
            with at(name):
                finetunings.append((name, FinetuneRequest.from_data(item | {"set": chosen, "model": models[0]})))
            columns |= {FINETUNE + k: value for k, value in (item | chosen).items() if k not in ("set", "model")}
        columns = {k: value for k, value in columns.items() if k.removeprefix(FINETUNE) not in _NOT_COLUMNS}
        yield VariantPlan(
            ",".join([stem, *(f"{FINETUNE * (w.partition('=')[0] in settings)}{w}" for w in more)]),
            key,
            pretrainings,
            finetunings,
            columns,
        )
