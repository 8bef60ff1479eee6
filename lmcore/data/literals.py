"""Lists and objects that were flattened into a cell of a CSV file or a spreadsheet."""

import ast
import json
import re
import warnings
from typing import Any

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# NumPy prints array(['a' 'b'], dtype=object), and Python would read its two words as one.
_NUMPY = re.compile(rf"({_STRING}|-?\d+)(\s+(?=['\"\d-]))?|array(?=\()|,\s*dtype=[\w'<]+")


def unflattened(cell: Any) -> Any:
    """What JSON, Python or NumPy wrote as this text. Any other cell comes back as it is."""
    if not isinstance(cell, str) or not cell.lstrip().startswith(("[", "{")):
        return cell
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        python = _NUMPY.sub(lambda found: (found[1] or "") + "," * bool(found[2]), cell.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # Of odd backslashes.
            value = ast.literal_eval(python)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
    return value if isinstance(value, list | dict) else cell
