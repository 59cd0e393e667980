"""Cross-checks files on a Slurm cluster. Run it again to go on where it stopped."""

import argparse
import sys

import pulsegate.dask
from dask_jobqueue import SLURMCluster
from distributed import Client

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("kernel")
parser.add_argument("files", nargs="+")
parser.add_argument("--conditions")
parser.add_argument("--jobs", type=int, default=2)
parser.add_argument("--host", help="the address at which the nodes reach this machine")
arguments = parser.parse_args()

scheduler = {"host": arguments.host, "dashboard_address": f"{arguments.host or ''}:0"}
with SLURMCluster(cores=1, memory="1GB", walltime="01:00:00", scheduler_options=scheduler) as slurm:
    slurm.scale(jobs=arguments.jobs)
    with Client(slurm) as client:
        check = pulsegate.dask.crosscheck(
            arguments.kernel,
            arguments.files,
            client,
            conditions=arguments.conditions,
            checkpoint="parts",
        )
        print(f"{check.parts} parts on {len(client.nthreads())} workers, {check.reused} reused")

print(check)
check.save("check.json")
check.save("check.html")
sys.exit(0 if check.passed and check.is_clean else 1)
