"""Child processes that train. Each is forked from one that has imported PyTorch already.

That parent is an interpreter of its own, so a child shares no state with the test that starts it.
"""

import multiprocessing
import os
import socket
import subprocess
import sys

from tests.support import ROOT

CHILDREN = multiprocessing.get_context("spawn" if sys.platform != "linux" else "forkserver")
CHILDREN.set_forkserver_preload(["torch", "torch._dynamo"])  # The optimisers import the second.


def _run(script, arguments, environment):
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["-c", *arguments]
    exec(script, {"__name__": "__main__"})


def start(script, *arguments, **variables):
    """As `python -c script arguments`, with these variables added to the environment."""
    given = script, list(map(str, arguments)), dict(os.environ) | variables
    child = CHILDREN.Process(target=_run, args=given, daemon=True)
    child.start()
    return child


def _two_ranks():
    """The variables that torchrun would give two processes on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    if sys.platform == "linux":
        shared["GLOO_SOCKET_IFNAME"] = "lo"
    return [shared | {"RANK": rank} for rank in "01"]


def run_on_two_ranks(script, *arguments):
    children = [start(script, *arguments, **variables) for variables in _two_ranks()]
    try:
        for child in children:
            child.join(300)
        assert [child.exitcode for child in children] == [0, 0]
    finally:
        for child in children:
            child.kill()


def run_on_two_interpreters(script, *arguments):
    """Slower, but each rank hashes strings in its own way, and exits as a real one does."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    children = [subprocess.Popen(command, cwd=ROOT, env=os.environ | each) for each in _two_ranks()]
    try:
        assert [child.wait(timeout=300) for child in children] == [0, 0]
    finally:
        for child in children:
            child.kill()
