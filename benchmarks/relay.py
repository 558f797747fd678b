"""A `command` judge that is answered from elsewhere: command = ["python3", "benchmarks/relay.py", FOLDER]

Each request is left in FOLDER as NAME.request, and what then appears as NAME.reply is the answer. Whoever answers
should write the reply under another name and rename it, so that half a reply is never read.
"""

import hashlib
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    request = sys.stdin.buffer.read()
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    name = folder / hashlib.sha256(request).hexdigest()[:10]
    name.with_suffix(".partial").write_bytes(request)
    name.with_suffix(".partial").replace(name.with_suffix(".request"))
    while not name.with_suffix(".reply").exists():
        time.sleep(1)
    sys.stdout.buffer.write(name.with_suffix(".reply").read_bytes())
