"""Writes a safetensors file one tensor at a time, from wherever the tensors are.

The library's own writers want every tensor on the CPU at once, contiguous and sharing no memory.
That is a second copy of a state that may hardly fit once.
"""

import json
from collections.abc import Mapping
from typing import Any, BinaryIO

import torch
from torch import Tensor

# In the library's order, which puts wide types first so that every tensor is aligned.
_TYPES = {
    torch.int64: "I64",
    torch.float64: "F64",
    torch.float32: "F32",
    torch.int32: "I32",
    torch.bfloat16: "BF16",
    torch.float16: "F16",
    torch.bool: "BOOL",
}


def write_tensors(file: BinaryIO, tensors: Mapping[str, Tensor], metadata: dict[str, str]) -> None:
    """The same bytes as `safetensors.torch.save` gives."""
    names = sorted(tensors, key=lambda name: (list(_TYPES).index(tensors[name].dtype), name))
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name in names:
        tensor = tensors[name]
        start, end = end, end + tensor.numel() * tensor.element_size()
        kind = _TYPES[tensor.dtype]
        header[name] = {"dtype": kind, "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for name in names:
        flat = tensors[name].detach().cpu().contiguous().view(-1)
        file.write(flat.view(torch.uint8).numpy().data)
