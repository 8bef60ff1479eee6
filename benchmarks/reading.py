"""Processor time and peak memory of `lmcore data` on a CSV file: python -m benchmarks.reading"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import lmcore

WORDS = "the soup was cold and late, but our waiter brought warm bread with a view of harbour"
LABELS = ("positive", "negative", "neutral")


def write_reviews(path: Path, rows: int) -> None:
    """About 98 bytes a row. Three texts in five hold a comma, and so are quoted."""
    rng, words = random.Random(0), WORDS.split()
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for number in range(rows):
            writer.writerow(
                [" ".join([*rng.choices(words, k=16), str(number)]), rng.choice(LABELS)]
            )


def measure(path: Path, rows: int, checkout: Path) -> tuple[float, int]:
    """Processor seconds and peak bytes of a fresh process, with its imports. Not on Windows."""
    command = [sys.executable, "-m", "lmcore", "data", str(path), "--json"]
    with subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        report = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status or json.loads(report)["examples"] != rows:
        raise RuntimeError(f"{checkout} did not read all {rows:,} rows.")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="a tenth is read first")
    parser.add_argument("--against", type=Path, help="another checkout, which reads both files too")
    options = parser.parse_args(arguments)
    checkouts = {"this": Path(lmcore.__file__).parents[1]}
    checkouts |= {"other": options.against} if options.against else {}
    print("| Checkout | Rows | File | Processor seconds | Peak memory |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "reviews.csv"
        for rows in (options.rows // 10, options.rows):
            write_reviews(path, rows)
            for name, checkout in checkouts.items():
                seconds, peak = measure(path, rows, checkout)
                sizes = (
                    f"{path.stat().st_size / 1e6:,.1f} MB | {seconds:.1f} | {peak / 1e6:,.0f} MB"
                )
                print(f"| {name} | {rows:,} | {sizes} |", flush=True)


if __name__ == "__main__":
    main()
