"""The recorded pre-training of the course models, and a run of the reader's own."""

from lmcore.checkpoints.hub import BUNDLED_MODELS
from lmcore.explorer import controls, settings
from lmcore.explorer.calls import call
from lmcore.explorer.display import heading, section, show, what_to_notice
from lmcore.explorer.training_panel import training_panel

heading(
    "Watch it learn",
    "While each course model was trained, it was asked the same few questions again and again. "
    "These are its recorded answers, from before the first step to the last.",
)
name = controls.choice("Model", "model", {name: name for name in BUNDLED_MODELS}, "course-bert")
what_to_notice(
    "Press play. Early on, the guesses are just the commonest tokens, whatever the sentence. "
    "The model was given those, and its heads' stripes, as a head start. Words that fit the blank "
    "come later."
)
show(call("figures.learning_snapshots", name), "snapshots")

section(
    "The loss over the same run",
    "The dashed line is what counting tokens achieves, with no regard for context. A model that "
    "reads ends well below it. A GPT's loss and a BERT's measure different tasks.",
)
log_tokens = controls.switch("Stretch the early part (log scale)", "log")
show(call("figures.loss_curve", name, log_tokens=log_tokens), "loss")

if not settings.current().hosted:
    section(
        "Train on your own text",
        "A new tokenizer and a tiny model, from nothing. Watch for the points to fall well below "
        "the dashed line. A short text gets memorised: the line goes on down and the points don't.",
    )
    training_panel()
