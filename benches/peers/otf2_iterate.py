"""Iterates over a trace's events with the `otf2` package, and only adds up the calls: INPUT."""

import json
import sys
import time

import otf2


def main() -> None:
    startup, calls, ticks = time.process_time(), 0, 0
    depths: dict[object, int] = {}
    with otf2.reader.open(f"{sys.argv[1]}/traces.otf2") as trace:
        for location, event in trace.events:
            step = isinstance(event, otf2.events.Enter) - isinstance(event, otf2.events.Leave)
            before = depths.get(location, 0)
            depths[location] = before + step
            calls += step > 0
            ticks -= step * event.time * (0 in (before, before + step))
    print(json.dumps({"answer": [calls, ticks], "startup": startup}))


if __name__ == "__main__":
    main()
