"""Loads a folder of TAU text profiles with Hatchet: INPUT."""

import json
import sys
import time

import hatchet


def main() -> None:
    startup = time.process_time()
    frame = hatchet.GraphFrame.from_tau(sys.argv[1]).dataframe
    print(json.dumps({"answer": [frame.index.get_level_values("rank").nunique()], "startup": startup}))


if __name__ == "__main__":
    main()
