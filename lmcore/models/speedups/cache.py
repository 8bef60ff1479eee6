"""The key-value cache, with which generation reads each token once."""

from torch import Tensor


class KeyValueCache:
    """The keys and values of the tokens read so far, which no later token can change."""

    def __init__(self, max_length: int) -> None:
        self.max_length = max_length
        self.length = 0
        self.recurrent_state: tuple[Tensor, Tensor] | None = None  # What an LSTM keeps instead.
        self._layers: dict[int, Tensor] = {}

    def extend(self, layer: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store the new tokens' keys and values, and return those of all tokens."""
        batch, heads, new, head_width = key.shape
        if layer not in self._layers:
            self._layers[layer] = key.new_empty(2, batch, heads, self.max_length, head_width)
        keys, values = self._layers[layer][:, :, :, : self.length + new]
        keys[:, :, self.length :] = key
        values[:, :, self.length :] = value
        return keys, values
