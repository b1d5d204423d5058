"""Adds up the inclusive and exclusive totals of every call path with pycubexr: INPUT."""

import json
import sys
import time
from pathlib import Path

from pycubexr import CubexParser
from pycubexr.utils.exceptions import MissingMetricError


def main() -> None:
    startup = time.process_time()
    inclusive = exclusive = 0.0
    with CubexParser(next(Path(sys.argv[1]).glob("*.cubex"))) as cube:
        cnodes = list(cube.get_root_cnodes())
        for cnode in cnodes:
            cnodes.extend(cnode.get_children())
        for metric in cube.all_metrics():
            if metric.data_type in ("MINDOUBLE", "MAXDOUBLE"):
                continue
            try:
                values = cube.get_metric_values(metric)
            except MissingMetricError:
                continue
            inclusive += sum(float(values.value(cnode, convert_to_inclusive=True)) for cnode in cnodes)
            exclusive += sum(float(values.value(cnode, convert_to_exclusive=True)) for cnode in cnodes)
    print(json.dumps({"answer": [inclusive, exclusive], "startup": startup}))


if __name__ == "__main__":
    main()
