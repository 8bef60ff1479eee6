"""Trains one of the bundled course models. Run it again to resume.

python -m scripts.train_course_model course-bert TEXT --out runs/course-bert
python -m scripts.bundle_course_model course-bert runs/course-bert
"""

import argparse
from pathlib import Path

import lmcore
from lmcore.training.loop import Row
from lmcore.training.pretrain.probes import Snapshot, read_snapshots, take_probe, write_snapshots
from scripts.chinese_text import chinese_corpora
from scripts.course_models import COURSE_MODELS, PROBES, SIZE

GROWTH = 1.3  # Most of the change comes early, so each snapshot is this much later than the last.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=list(COURSE_MODELS))
    parser.add_argument(
        "text", type=Path, help="the English novels, or the folder of zh_novels, drcd and ud"
    )
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    model = COURSE_MODELS[options.name]
    text, heldout = options.text, None
    if model.language == "zh":
        text, heldout = chinese_corpora(options.text, model.modern_copies)

    def keep_snapshot(history: list[Row], checkpoint: lmcore.Checkpoint) -> None:
        start: Row = {"tokens": 0, "token_loss": None, "step": 0, "steps": 1}
        row = history[-1] if history else start
        kept = read_snapshots(options.out)
        last = kept[-1].tokens if kept else -1
        final = row["step"] == row["steps"]
        if row["tokens"] > (last if final else GROWTH * last):
            probes = [take_probe(checkpoint, each) for each in PROBES[model.language]]
            write_snapshots(
                options.out, [*kept, Snapshot(row["tokens"], row["token_loss"], probes)]
            )

    run = lmcore.pretrain(
        model.family,
        options.out,
        text,
        heldout=heldout,
        size=SIZE,
        recipe=model.recipe,
        watch=keep_snapshot,
    )
    print(run.summary())


if __name__ == "__main__":
    main()
