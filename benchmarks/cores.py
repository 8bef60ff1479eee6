"""What a second core adds, and what a busy neighbour takes: python -m benchmarks.cores"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from benchmarks.timing import print_row
from lmcore.models.families import FAMILIES

# A fresh process for each, since PyTorch sizes its pool of threads once.
RUN = """
import json, resource, sys, warnings, lmcore
warnings.simplefilter("ignore")
family, text, tokens = json.loads(sys.argv[1])
run = lmcore.pretrain(family, None, text, tokens=tokens, device="cpu", progress=False)
print(json.dumps([run.tokens_per_second, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))
"""
CASES = {"One core": (1, False), "Two": (2, False), "Two, beside a busy process": (2, True)}


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def measure(family: str, text: str | None, tokens: int, threads: int) -> tuple[float, float]:
    """Tokens a second, and the process's peak memory in MB."""
    command = [sys.executable, "-c", RUN, json.dumps([family, text, tokens])]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    speed, kilobytes = json.loads(subprocess.check_output(command, env=environment))
    return speed, kilobytes / 1024


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=["roberta", "gpt"])
    parser.add_argument("--tokens", type=int, default=120_000)
    parser.add_argument("--text", help="default: the default corpus")
    options = parser.parse_args(arguments)
    print_row(["Family", "Cores", "Tokens a second", "Peak MB"], header=True)
    for family in options.families:
        measure(family, options.text, 1, 1)  # It fills the token cache, which takes memory too.
        for name, (threads, is_busy) in CASES.items():
            with busy_process() if is_busy else nullcontext():
                speed, memory = measure(family, options.text, options.tokens, threads)
            print_row([family, name, f"{speed:,.0f}", f"{memory:,.0f}"])


if __name__ == "__main__":
    main()
