"""Runs in a peer's environment: executes each piece of code sent, and replies with its time."""

import json
import os
import sys
import time

replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # what the peer prints is no reply
names = {}
for line in sys.stdin:
    code = compile(json.loads(line), "<benchmark>", "exec")
    wall, cpu = time.perf_counter(), time.process_time()
    exec(code, names)
    took = [time.perf_counter() - wall, time.process_time() - cpu]
    print(json.dumps(took), file=replies, flush=True)
