"""From the examples that were read to the two sets that a model is trained and tested on."""

from dataclasses import replace

from lmcore.data.items import Dataset
from lmcore.data.kinds import KINDS
from lmcore.data.labels import conform, require_learnable
from lmcore.errors import warn


def prepare_splits(
    training: Dataset,
    dev: Dataset | None,
    *,
    dev_share: float,
    train_limit: int | None,
    dev_limit: int | None,
    symmetric: bool | None,
) -> tuple[Dataset, Dataset]:
    """Both come back with one task: the one that the model is saved with. Nothing later alters it.

    dev: with none, `dev_share` of the training examples are set aside.
    """
    require_learnable(training)
    training, read = conform(training, training.task), training.task
    if symmetric is None:
        symmetric = read.symmetric or KINDS[read.kind].symmetric
    task = replace(
        read,
        symmetric=symmetric and bool(read.paired),
        trained_on=training.fingerprint(),
        dev_share=dev_share if dev is None else 0.0,
    )
    training = replace(training, task=task)
    if dev is None:
        training, dev = training.split(dev_share)
        warn(f"There is no dev file, so {len(dev):,} examples were set aside for testing.")
    else:
        dev = conform(dev, task)
    return (
        training if train_limit is None else training.sample(train_limit),
        dev if dev_limit is None else dev.sample(dev_limit),
    )
