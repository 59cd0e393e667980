"""LHC reconstruction kernels as fixed-point hardware: generate, simulate and cross-check.

>>> hits = pulsegate.run("hcal", "events.raw", conditions="conditions")
>>> hits["energy"]
>>> pulsegate.crosscheck("hcal", "events.raw", conditions="conditions")

`pulsegate.dask` does the same on many machines.
"""

import importlib
from typing import TYPE_CHECKING

from ._native import VERSION, Error, RefusedError, StoppedError
from ._warnings import DamageWarning, PulsegateWarning

__version__ = VERSION
__all__ = [
    "Codes",
    "Conditions",
    "Crosscheck",
    "DamageWarning",
    "Error",
    "PulsegateWarning",
    "RefusedError",
    "Sample",
    "Status",
    "StoppedError",
    "Synthesis",
    "Table",
    "Trace",
    "Tuning",
    "crosscheck",
    "estimate",
    "events",
    "generate",
    "merge",
    "run",
    "synth",
    "trace",
    "tune",
    "unpack",
]

if TYPE_CHECKING:
    from . import dask as dask
    from ._codes import Codes, Status
    from ._commands import crosscheck, generate, merge, run, unpack
    from ._conditions import Conditions
    from ._crosscheck import Crosscheck
    from ._events import Sample, events
    from ._results import Synthesis, Trace, Tuning
    from ._study import estimate, synth, trace, tune
    from ._table import Table
else:
    # These load on first use, so that the `pulsegate` command starts without NumPy.
    _HOMES = {
        **dict.fromkeys(["Codes", "Status"], "._codes"),
        **dict.fromkeys(["crosscheck", "generate", "merge", "run", "unpack"], "._commands"),
        "Conditions": "._conditions",
        "Crosscheck": "._crosscheck",
        **dict.fromkeys(["Sample", "events"], "._events"),
        **dict.fromkeys(["Synthesis", "Trace", "Tuning"], "._results"),
        **dict.fromkeys(["estimate", "synth", "trace", "tune"], "._study"),
        "Table": "._table",
    }

    def __getattr__(name: str) -> object:
        if name == "dask":
            return importlib.import_module(".dask", __name__)
        if name in _HOMES:
            return getattr(importlib.import_module(_HOMES[name], __name__), name)
        raise AttributeError(f"module 'pulsegate' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
