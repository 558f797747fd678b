"""stopwatch.py REPORT COMMAND...: runs the command, and writes its exit code, seconds and peak memory as JSON.

A process of its own, because on Linux a child starts with its parent's peak memory as its own.
"""

import json
import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    started = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    figures = {
        "code": os.waitstatus_to_exitcode(status),
        "wall": time.monotonic() - started,
        "cpu": usage.ru_utime + usage.ru_stime,
        "mib": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }
    with open(report, "w") as file:  # noqa: PTH123 - pathlib would add to the peak
        json.dump(figures, file)
