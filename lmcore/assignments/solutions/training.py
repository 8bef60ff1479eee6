"""Training a GPT, and making it write."""

import torch
from torch import Tensor, nn


def train(
    model: nn.Module, ids: Tensor, steps: int, batch_size: int, length: int, learning_rate: float
) -> list[float]:
    """Train `model` in place, with AdamW, to predict each next token. Return each step's loss.

    `ids` is one long row of token ids. Each step reads `batch_size` windows of `length` tokens,
    from random places in it. `model(inputs)` gives logits [batch, length, vocab_size].
    """
    device = next(model.parameters()).device
    optimiser = torch.optim.AdamW(model.parameters(), lr=learning_rate)
    model.train()
    losses = []
    for _ in range(steps):
        starts = torch.randint(len(ids) - length, (batch_size,)).tolist()
        windows = torch.stack([ids[start : start + length + 1] for start in starts]).to(device)
        inputs, targets = windows[:, :-1], windows[:, 1:]
        loss = nn.functional.cross_entropy(model(inputs).flatten(0, 1), targets.flatten())
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        losses.append(loss.item())
    return losses


def generate(
    model: nn.Module, prompt: list[int], count: int, max_length: int, temperature: float, top_k: int
) -> list[int]:
    """Return a new list: the prompt, and then `count` tokens, drawn one at a time.

    The model reads the last `max_length` tokens at most, as a batch of one. Draw from the `top_k`
    highest of its last position's logits, after dividing them by `temperature`.
    """
    device = next(model.parameters()).device
    ids = list(prompt)
    with torch.no_grad():
        for _ in range(count):
            logits = model(torch.tensor([ids[-max_length:]], device=device))[0, -1]
            best = (logits / temperature).topk(top_k)
            choice = torch.multinomial(best.values.softmax(dim=0), 1)
            ids.append(int(best.indices[choice]))
    return ids
