"""The linear baseline: what counting words achieves, with no pre-training at all.

scikit-learn takes a second to import, so each function imports what it uses.
"""
