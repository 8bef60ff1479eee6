"""Copies a finished course model into the package, in 16 bits and with its card."""

import argparse
import shutil
from pathlib import Path

import lmcore
from lmcore.checkpoints.hub import BUNDLED_FOLDER
from lmcore.storage import read_json
from lmcore.training.pretrain.probes import PROBES_FILE
from lmcore.training.runs.folder import METRICS_FILE, RUN_FILE
from scripts.course_models import COURSE_MODELS

OBJECTIVES = {
    "contiguous": "predict the next token",
    "segment-pair": "predict masked tokens, and whether one span follows another",
    "full-sentences": "predict masked tokens, with new masks on every pass",
}
TOKENIZERS = {"bpe": "BPE", "wordpiece": "WordPiece", "byte-bpe": "Byte-level BPE"}
CARD = """\
# {name}

A very small model for the lmcore course, trained to {objective}.
Open it with `lmcore.load("{name}")`, or open this folder with transformers.

| | |
|---|---|
| Shape | {config.layers} layers of width {config.width}, with {config.heads} heads |
| Parameters | {parameters:,}, stored in 16 bits |
| Tokenizer | {kind}, with {config.vocab_size:,} tokens |
| Longest input | {config.max_length} tokens |
| Trained on | {tokens:,} tokens ({hardware}) |
| Held-out loss | {heldout_loss:.2f} nats; token frequencies alone give {unigram_loss:.2f} |
{next_sentence}
Losses are for each target, on text left out of training. They can't be compared between models
with different tokenizers or objectives.

## Data

{data}
## Training

    python -m scripts.train_course_model {name} TEXT --out runs/{name}
    python -m scripts.bundle_course_model {name} runs/{name}

{recipe}
`run.json` has every setting and `metrics.jsonl` the curve. `probes.json.gz` has the model's guesses
and attention on six sentences, from along the run.

## Limits and bias

It is for study. It has about a sixtieth of the weights of the papers' base models, and knows few
facts.
{limits}"""
SECTIONS = {
    "en": {
        "data": """\
52 English novels published from 1849 to 1923: 6.6 million words, in the public domain. They are
from the Computational Stylistics Group's collection `100_english_novels`. `TEXT` is their folder.
""",
        "recipe": """\
This is the course recipe with Adam alone. Its head start is in none of the three papers.""",
        "limits": """\
It knows nothing later than 1923, and no language but English.

The novels take the prejudices of their time for granted, and some use racist and sexist language.
Nothing was filtered, so the model can repeat slurs and stereotypes about race, sex, class and
religion. Don't use it to judge people or their writing.
""",
    },
    "zh": {
        "data": """\
Traditional Chinese, with a token for each character. `TEXT` is a folder that holds these three.

| Path | Text | Credit | Licence |
|---|---|---|---|
| `zh_novels/` | 三國演義, 水滸傳, 西遊記, 紅樓夢, 官場現形記, 二十年目睹之怪現狀 and 老殘遊記: \
3.3 million characters | Their authors; Project Gutenberg | Public domain |
| `drcd/DRCD_dev.json` | The Wikipedia passages of DRCD's dev set, without the questions: \
449,000 characters | Delta Electronics; Wikipedia's editors | CC BY-SA 3.0 |
| `ud/zh_gsd-ud-dev.conllu` | 500 sentences of the treebank UD Chinese GSD, without the tags | \
Shen, McDonald, Zeman and Qi; Google | CC BY-SA 4.0 |

The novels are old, so each pass reads the modern text {model.modern_copies} times. Every tenth \
modern document
is held out, and the held-out loss is on those alone. The weights are shared under CC BY-SA 4.0.
""",
        "recipe": """\
This is the course recipe. Its optimiser (Muon), its starting weights, its sampled softmax and,
for a masked model, its falling masking rate are in none of the three papers.""",
        "limits": """\
All its modern text is from an encyclopedia, and its everyday speech is from novels over a century
old. It reads English only in small pieces, and rare characters and many simplified ones as unknown.
It has seen DRCD's dev passages and the treebank's dev sentences, so don't test it on those.

Nothing was filtered. The novels have violence, and the views of their time on women, class and
other peoples, which the model can repeat. Don't use it to judge people or their writing.
""",
    },
}


def card(name: str, checkpoint: lmcore.Checkpoint, result: dict[str, float | None]) -> str:
    model, config = COURSE_MODELS[name], checkpoint.model.config
    accuracy, majority = result["next_sentence_accuracy"], result["next_sentence_majority"]
    row = ""
    if accuracy is not None:
        row = f"| Next sentence | {accuracy:.1%} right; the majority class is {majority:.1%} |\n"
    return CARD.format(
        name=name,
        objective=OBJECTIVES[config.traits.format],
        config=config,
        parameters=lmcore.count_parameters(config).total,
        kind=TOKENIZERS[checkpoint.tokenizer.kind],
        next_sentence=row,
        **{key: text.format(model=model) for key, text in SECTIONS[model.language].items()},
        **result,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=list(COURSE_MODELS))
    parser.add_argument("run", type=Path, help="the folder that train_course_model.py wrote")
    options = parser.parse_args()
    run = options.run
    result = read_json(run / RUN_FILE)["result"]
    if result is None:
        parser.error(f"The run in {run} has not finished. Resume it first.")
    checkpoint = lmcore.load(run)
    folder = BUNDLED_FOLDER / options.name
    checkpoint.save(folder, overwrite=True, half=True)
    for name in (RUN_FILE, METRICS_FILE, PROBES_FILE):
        shutil.copyfile(run / name, folder / name)
    (folder / "README.md").write_text(card(options.name, checkpoint, result), encoding="utf-8")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
