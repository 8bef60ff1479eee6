"""The papers' claims, rerun."""

import streamlit as st

from lmcore.experiments.papers.catalogue import EXPERIMENTS
from lmcore.explorer import controls, settings
from lmcore.explorer.calls import Variable, call, evaluate
from lmcore.explorer.display import heading, polite_errors, section, show, what_to_notice
from lmcore.messages import tr

heading(
    tr(
        "Each of the papers' ablations, rerun with a very small model and several seeds. A claim "
        "is settled only if the 95% interval of its gap lies wholly on one side of zero."
    ),
)
titles = {
    name: tr("{paper}: {title}", paper=each.paper, title=each.title)
    for name, each in EXPERIMENTS.items()
}
name = controls.menu(tr("Experiment"), "experiment", titles, "objective")
what_to_notice(
    tr(
        "Compare the gap between two arms with the spread of the seeds within one. Where the bands "
        "overlap widely, one run of each could have told you either story."
    )
)
yours = []
if not settings.current().hosted:
    saved = Variable("yours", call("lmcore.experiments.saved", name))
    with polite_errors():
        yours = [saved] if evaluate(saved) else []
show(call("figures.experiment", name, *yours), "experiment", fresh=bool(yours))
st.caption(
    tr(
        "To rerun it and see your runs here: `{command}`",
        command=f"lmcore experiment run {name} --scale laptop",
    )
)

CAPTIONS = {
    "loss": tr(
        "There is a line for each seed. These are training losses, each under its arm's own "
        "objective, so read their shapes and don't rank the arms by them."
    ),
    "zero-shot": tr(
        "There is a line for each seed. These are mean zero-shot accuracies, measured along "
        "pre-training with no fine-tuning at all."
    ),
}
curve = name if name in CAPTIONS else "loss"
section(tr("How the arms trained"), CAPTIONS[curve])
show(call("figures.experiment_curves", name, curve), "curves")

section(
    tr("Every claim"),
    tr(
        "“Not resolved” does not mean “no effect”. Several of the published gaps are half a point, "
        "and a disagreement at this size need not hold at the papers'."
    ),
)
show(call("figures.verdicts"), "verdicts")
