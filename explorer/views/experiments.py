"""The papers' claims, rerun."""

import streamlit as st

from lmcore.experiments.papers.catalogue import EXPERIMENTS
from lmcore.explorer import controls, settings
from lmcore.explorer.calls import Variable, call, evaluate
from lmcore.explorer.display import heading, polite_errors, section, show, what_to_notice

heading(
    "Experiments",
    "Each of the papers' ablations, rerun with a very small model and three seeds. A claim is "
    "settled only if the 95% interval of its gap lies wholly on one side of zero.",
)
titles = {name: f"{each.paper}: {each.title}" for name, each in EXPERIMENTS.items()}
name = controls.menu("Experiment", "experiment", titles, "objective")
what_to_notice(
    "Compare the gap between two arms with the spread of the seeds within one. Where the bands "
    "overlap widely, one run of each could have told you either story."
)
yours = []
if not settings.current().hosted:
    saved = Variable("yours", call("lmcore.experiments.saved", name))
    with polite_errors():
        yours = [saved] if evaluate(saved) else []
show(call("figures.experiment", name, *yours), "experiment", fresh=bool(yours))
st.caption(f"To rerun it and see your runs here: `lmcore experiment run {name} --scale laptop`")

section(
    "How the arms trained",
    "There is a line for each seed. These are training losses, each under its arm's own "
    "objective, so read their shapes and don't rank the arms by them.",
)
curve = "zero-shot" if name == "zero-shot" else "loss"
show(call("figures.experiment_curves", name, curve), "curves")

section(
    "Every claim",
    "“Not resolved” does not mean “no effect”. Several of the published gaps are half a point, "
    "and a disagreement at this size need not hold at the papers'.",
)
show(call("figures.verdicts"), "verdicts")
