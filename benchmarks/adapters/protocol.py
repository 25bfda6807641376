"""An adapter's job loop: one JSON line in, one out. README.md lists the fields."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

Job = dict[str, Any]
Answer = dict[str, Any]

_STREAMS = "BENCHMARK_STREAMS"


def set_streams_aside() -> None:
    """Native code prints, and Julia reads stdin, so jobs and answers move to descriptors of their own.

    They survive an exec.
    """
    if _STREAMS in os.environ:
        return
    descriptors = os.dup(0), os.dup(1)
    for descriptor in descriptors:
        os.set_inheritable(descriptor, True)
    os.environ[_STREAMS] = " ".join(map(str, descriptors))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)


def serve(answer: Callable[[Job], Answer]) -> None:
    set_streams_aside()
    sys.stdout = sys.stderr
    incoming, outgoing = map(int, os.environ[_STREAMS].split())
    with open(incoming, encoding="utf-8") as jobs, open(outgoing, "w", encoding="utf-8") as answers:
        for line in jobs:
            try:
                reply = answer(json.loads(line))
            except Exception as error:  # a crash is a miss on one problem
                traceback.print_exc()
                reply = {"error": repr(error)[:1000]}
            print(json.dumps(reply), file=answers, flush=True)
