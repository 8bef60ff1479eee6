"""How each model is shown labelled data, and how its answers are scored.

A `Dataset` passes through `inputs`, `batches`, `losses` or `prediction`, and `scoring`. Each of
those steps leaves what is particular to a kind of task to that kind's module in `kinds`.
"""
