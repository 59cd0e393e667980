"""Keyword arguments, and what the native half makes of them."""

import difflib
import glob
import json
import os
from collections.abc import Iterable, Mapping
from typing import IO, Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np

from . import _arrays, _native


class Columns(Protocol):
    """A dictionary of arrays, a structured array, or a table of pandas, Awkward or Arrow."""

    def __getitem__(self, name: Any, /) -> Any: ...


Path: TypeAlias = str | os.PathLike[str]
Input: TypeAlias = Path | bytes | IO[Any] | Columns
Kernel: TypeAlias = Literal["hcal", "ecal", "tpc"]
Backend: TypeAlias = Literal["reference", "float", "fixed", "rtl", "opencl-fixed", "opencl-float"]


class SettingsOptions(TypedDict, total=False):
    config: Path | None
    set: Mapping[str, object] | Iterable[str] | None
    event_times: Path | Columns | None
    ignore: str | Iterable[str] | None
    collection: str | int | None
    run: int | None
    lumi: int | None


class HardwareOptions(TypedDict, total=False):
    design: Path | None
    card: Path | None
    capacity: int | None
    clock: float | None
    family: Literal["xcup", "ecp5", "intel", "arria10"] | None


class DesignOptions(HardwareOptions, total=False):
    device: str | int | None


class UnpackOptions(SettingsOptions, total=False):
    threads: int | None


class TuneOptions(UnpackOptions, HardwareOptions, total=False):
    pass


class RunOptions(UnpackOptions, DesignOptions, total=False):
    simd: str | None
    simulator: Literal["builtin", "verilator", "icarus"] | None
    stalls: int | None
    binary: Path | None
    fallback: Literal["cpu"] | None
    work_group_size: int | None
    launch_items: int | None


class GenerateOptions(SettingsOptions, DesignOptions, total=False):
    name: str | None
    bench_beats: int | None
    tables_only: bool | None
    vendor: Literal["amd", "intel"] | None


_ON_THE_RESULT = {
    "summary": "use the result's `summary`",
    "json": 'use the result\'s `save("result.json")`',
    "plot": 'use a trace\'s `save("fit.svg")`',
    "vcd": 'use a trace\'s `save("trace.vcd")`',
    "all": "use a trace's `text(all=True)`",
    "report": 'use the result\'s `save("report.html")`',
}


def gather(known: Any, options: Mapping[str, Any], **named: Any) -> dict[str, Any]:
    """A job's options in one dictionary. `known` is the TypedDict of those that are not `named`."""
    names = [*(known.__optional_keys__ if known else []), *named]
    for name in options.keys() - names:
        close = difflib.get_close_matches(name, names, n=1)
        hint = f"did you mean `{close[0]}`?" if close else f"there are {', '.join(sorted(names))}"
        raise TypeError(f"unknown option `{name}`; {_ON_THE_RESULT.get(name, hint)}")
    job = {name: at_home(value) for name, value in {**options, **named}.items()}
    ignored = job.get("ignore") or []
    job["ignore"] = [ignored] if isinstance(ignored, str) else list(map(str, ignored))
    return {**job, "set": assignments(job.get("set") or [])}


def at_home(value: Any) -> Any:
    """Expands the `~` of a path, as a shell would have."""
    return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value


def assignments(settings: Mapping[str, object] | Iterable[str]) -> list[str]:
    if isinstance(settings, Mapping):
        return [f"{key}={_toml(value)}" for key, value in settings.items()]
    return [settings] if isinstance(settings, str) else list(settings)


def _toml(value: object) -> str:
    match value:
        case np.ndarray() | np.generic():
            return _toml(value.tolist())
        case bool() | str():
            return json.dumps(value)
        case Mapping():
            return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
        case Iterable():
            return "[" + ", ".join(map(_toml, value)) + "]"
    return str(value)


def listed(inputs: Any) -> list[Any]:
    """One input or several as a list, with patterns such as `run/*.raw` expanded."""
    is_single = isinstance(inputs, str | bytes | bytearray | memoryview | os.PathLike | np.ndarray)
    if isinstance(inputs, np.ndarray) and inputs.dtype.kind in "OU":
        is_single = False
    elif _arrays.column_names(inputs) is not None or hasattr(inputs, "read"):
        is_single = True
    several = [inputs] if is_single or not isinstance(inputs, Iterable) else inputs
    found = [match for one in several for match in _matches(at_home(one))]
    if not found:
        raise _native.RefusedError("no input is given")
    return found


def _matches(one: Any) -> list[Any]:
    if isinstance(one, str | os.PathLike) and not os.path.exists(one):
        return sorted(glob.glob(os.fspath(one))) or [one]
    return [one]


def with_inputs(job: dict[str, Any], inputs: list[Any]) -> dict[str, Any]:
    """Gives a name to each thing that is no path, and hands its data over under that name."""
    in_memory: list[tuple[str, object]] = []

    def named(name: str, data: Any) -> Path:
        if isinstance(data, str | os.PathLike):
            return data
        in_memory.append((f"<{name}>", _contents(f"<{name}>", data)))
        return f"<{name}>"

    numbers = [f" {number}" for number in range(len(inputs))] if len(inputs) > 1 else [""]
    paths = [named(f"input{number}", data) for number, data in zip(numbers, inputs, strict=False)]
    keys = ["event_times", "against", "truth"]
    tables = {key: named(key, job[key]) for key in keys if job.get(key) is not None}
    return {**job, **tables, "inputs": paths, "in_memory": in_memory}


def _contents(place: str, data: Any) -> object:
    if _arrays.column_names(data) is not None:
        return _arrays.to_native(place, data)
    if hasattr(data, "read"):
        data = data.read()
    if isinstance(data, str):
        return data.encode()
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    if isinstance(data, np.ndarray) and (data.ndim, data.dtype) == (1, np.uint8):
        return data.tobytes()
    found = type(data).__name__
    if isinstance(data, np.ndarray):
        found = f"an array of {data.dtype} with the shape {data.shape}"
    raise TypeError(f"{place} must be a path, named columns, or a file's bytes, not {found}")
