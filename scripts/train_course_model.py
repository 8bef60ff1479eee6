"""Trains one of the bundled course models. Run it again to resume.

python scripts/train_course_model.py bert NOVELS --out runs/course-bert
python scripts/bundle_course_model.py runs/course-bert
"""

import argparse
from pathlib import Path

import lmcore
from lmcore.training.loop import Row
from lmcore.training.pretrain.probes import Snapshot, read_snapshots, take_probe, write_snapshots

TOKENS = {"gpt": 20_000_000, "bert": 28_000_000, "roberta": 45_000_000}
PROBES = [
    "She opened the [door] and went into the room.",
    "He shook his [head] and said nothing.",
    "Will you have a cup of [tea] before you go?",
    "They could see neither the sun [nor] the moon.",
    "The old man took off [his] hat and sat down.",
    "It was a very [long] time before she spoke again.",
]
GROWTH = 1.3  # Most of the change comes early, so each snapshot is this much later than the last.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=list(TOKENS))
    parser.add_argument("text", type=Path, help="the folder of novels")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()

    def keep_snapshot(history: list[Row], checkpoint: lmcore.Checkpoint) -> None:
        start: Row = {"tokens": 0, "token_loss": None, "step": 0, "steps": 1}
        row = history[-1] if history else start
        kept = read_snapshots(options.out)
        last = kept[-1].tokens if kept else -1
        final = row["step"] == row["steps"]
        if row["tokens"] > (last if final else GROWTH * last):
            probes = [take_probe(checkpoint, text) for text in PROBES]
            write_snapshots(
                options.out, [*kept, Snapshot(row["tokens"], row["token_loss"], probes)]
            )

    run = lmcore.pretrain(
        options.family,
        options.out,
        options.text,
        size="mini",
        tokens=TOKENS[options.family],
        watch=keep_snapshot,
    )
    print(run.summary())


if __name__ == "__main__":
    main()
