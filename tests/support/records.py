"""Helm records to start from."""

import datetime

from gpu_platform.cluster import helm_records


def record(name="r", **fields):
    defaults = {
        "namespace": "n",
        "revision": 1,
        "status": "deployed",
        "description": "",
        "chart": name,
        "version": "1.0.0",
    }
    return helm_records.Record(
        name=name,
        **{**defaults, "values": {}, "manifest": "", "started": datetime.datetime.now(datetime.UTC), **fields},
    )
