"""Copies a finished course model into the package, in 16 bits and with its card."""

import argparse
import shutil
from pathlib import Path

import lmcore
from lmcore.checkpoints.hub import BUNDLED_FOLDER
from lmcore.storage import read_json
from lmcore.training.pretrain.probes import PROBES_FILE
from lmcore.training.runs.folder import METRICS_FILE, RUN_FILE

OBJECTIVES = {
    "gpt": "predict the next token",
    "bert": "predict masked tokens, and whether one span follows another",
    "roberta": "predict masked tokens, with new masks on every pass",
}
CARD = """\
# course-{family}

A very small model for the lmcore course, trained to {objective}.
Open it with `lmcore.load("course-{family}")`, or open this folder with transformers.

| | |
|---|---|
| Shape | {config.layers} layers of width {config.width}, with {config.heads} heads |
| Parameters | {parameters:,}, stored in 16 bits |
| Tokenizer | {kind}, with {config.vocab_size:,} tokens |
| Longest input | {config.max_length} tokens |
| Trained on | {tokens:,} tokens ({hardware}) |
| Held-out loss | {heldout_loss:.2f} nats; token frequencies alone give {unigram_loss:.2f} |
{next_sentence}
Losses are for each target, on books left out of training. They can't be compared between models
with different tokenizers or objectives.

## Data

52 English novels published from 1849 to 1923: 6.6 million words, in the public domain. They are
from the Computational Stylistics Group's collection `100_english_novels`.

## Training

    python scripts/train_course_model.py {family} NOVELS --out runs/course-{family}
    python scripts/bundle_course_model.py runs/course-{family}

This is the course recipe, whose starting weights (the head start) are in no paper. `run.json` has
every setting and `metrics.jsonl` the curve. `probes.json.gz` has the model's guesses and attention
on six sentences, from along the run.

## Limits and bias

It is for study. It has about a sixtieth of the weights of the papers' base models, knows few
facts, and knows nothing later than 1923 and no language but English.

The novels take the prejudices of their time for granted, and some use racist and sexist language.
Nothing was filtered, so the model can repeat slurs and stereotypes about race, sex, class and
religion. Don't use it to judge people or their writing.
"""


def card(checkpoint: lmcore.Checkpoint, result: dict[str, float | None]) -> str:
    config = checkpoint.model.config
    accuracy, majority = result["next_sentence_accuracy"], result["next_sentence_majority"]
    row = ""
    if accuracy is not None:
        row = f"| Next sentence | {accuracy:.1%} right; the majority class is {majority:.1%} |\n"
    return CARD.format(
        family=config.family,
        objective=OBJECTIVES[config.family],
        config=config,
        parameters=lmcore.count_parameters(config).total,
        kind={"gpt": "BPE", "bert": "WordPiece", "roberta": "Byte-level BPE"}[config.family],
        next_sentence=row,
        **result,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the folder that train_course_model.py wrote")
    run = parser.parse_args().run
    result = read_json(run / RUN_FILE)["result"]
    if result is None:
        parser.error(f"The run in {run} has not finished. Resume it first.")
    checkpoint = lmcore.load(run)
    folder = BUNDLED_FOLDER / f"course-{checkpoint.model.config.family}"
    checkpoint.save(folder, overwrite=True, half=True)
    for name in (RUN_FILE, METRICS_FILE, PROBES_FILE):
        shutil.copyfile(run / name, folder / name)
    (folder / "README.md").write_text(card(checkpoint, result), encoding="utf-8")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
