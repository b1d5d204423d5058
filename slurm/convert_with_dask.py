"""Converts an archive on Dask workers that run as Slurm jobs.

Usage: python convert_with_dask.py LOGS LAKE
"""

import sys

import tracemill.dask
from dask_jobqueue.slurm import SLURMCluster
from distributed import Client

JOBS = 2
CORES_PER_JOB = 2
# Several shards for each worker even out their loads.
SHARDS = 4 * JOBS * CORES_PER_JOB

if __name__ == "__main__":
    logs, lake = sys.argv[1:]
    cluster = SLURMCluster(cores=CORES_PER_JOB, processes=CORES_PER_JOB, memory="2GB", walltime="2:00:00")
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=JOBS)
        print(tracemill.dask.convert(client, logs, lake, shards=SHARDS))
