"""`run` and `crosscheck` on a Dask cluster, with exactly the result of one machine.

>>> check = pulsegate.dask.crosscheck("hcal", "run/*.raw", client, conditions="conditions")

The workers must see the inputs and the conditions under the paths that the client does.
"""

try:
    from ._commands import crosscheck, run
except ModuleNotFoundError as error:
    if error.name not in ("dask", "distributed"):
        raise
    raise ModuleNotFoundError("pulsegate.dask needs `pip install 'dask[distributed]'`") from error

from ._results import CrosscheckResult, FailedFileWarning, RunResult

__all__ = ["CrosscheckResult", "FailedFileWarning", "RunResult", "crosscheck", "run"]
