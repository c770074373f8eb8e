"""# A character model learns to write

A small recurrent network reads made-up sentences one character at a time. Drag the slider, or click the loss
curve, to see its writing go from noise to words to sentences. It needs no download.

    runner run examples/characters.py
"""

import argparse
import random

import torch
from torch import nn

import runner

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--lr", type=float, default=0.004)
parser.add_argument("--width", type=int, default=96)
args = parser.parse_args()
random.seed(0)
torch.manual_seed(0)

# %% Make up a text
PARTS = [
    ["The", "Every", "One", "That"],
    ["old", "hungry", "careful", "little", "sleepy", "clever"],
    ["otter", "baker", "sailor", "heron", "gardener", "robot"],
    ["paints", "carries", "finds", "mends", "borrows", "hides"],
    ["a lantern", "the ladder", "some apples", "a green kettle", "the last map"],
    ["by the river.", "before dawn.", "in the rain.", "under the bridge.", "after supper."],
]
text = "\n".join(" ".join(map(random.choice, PARTS)) for _ in range(2000))
letters = sorted(set(text))
data = torch.tensor([letters.index(letter) for letter in text])
print(text[:200])


# %% The model
class Writer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(letters), 24)
        self.memory = nn.GRU(24, width, batch_first=True)
        self.choice = nn.Linear(width, len(letters))

    def forward(
        self, codes: torch.Tensor, state: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        hidden, state = self.memory(self.embedding(codes), state)
        return self.choice(hidden), state


@torch.no_grad()
def write(model: Writer, length: int = 300) -> str:
    """The same dice each time, so that only the model changes."""
    dice = torch.Generator().manual_seed(1)
    code, state, written = torch.tensor([[letters.index("\n")]]), None, ""
    for _ in range(length):
        logits, state = model(code, state)
        code = torch.multinomial(torch.softmax(logits[0] / 0.8, 1), 1, generator=dice)
        written += letters[int(code)]
    return written


model = Writer(args.width)
optimizer = torch.optim.Adam(model.parameters(), args.lr)

# %% Train
for step in range(args.steps + 1):
    batch = data[torch.randint(len(data) - 41, (24, 1)) + torch.arange(41)]
    logits, _ = model(batch[:, :-1])
    loss = nn.functional.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    runner.log(loss=loss.item(), step=step)
    if step % 25 == 0 or (step < 50 and step % 5 == 0):
        runner.show(write(model), name="sample", step=step)
        runner.histogram(logits.softmax(2).amax(2), step, name="confidence")
