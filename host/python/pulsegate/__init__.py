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
    "Crosscheck",
    "DamageWarning",
    "Error",
    "PulsegateWarning",
    "RefusedError",
    "Status",
    "StoppedError",
    "Table",
    "crosscheck",
    "generate",
    "run",
    "unpack",
]

if TYPE_CHECKING:
    from . import dask as dask
    from ._codes import Codes, Status
    from ._commands import crosscheck, generate, run, unpack
    from ._crosscheck import Crosscheck
    from ._table import Table
else:
    # These load on first use, so that the `pulsegate` command starts without NumPy.
    _HOMES = {
        **dict.fromkeys(["Codes", "Status"], "._codes"),
        **dict.fromkeys(["crosscheck", "generate", "run", "unpack"], "._commands"),
        "Crosscheck": "._crosscheck",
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
