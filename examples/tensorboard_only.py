"""A classifier of scikit-learn's handwritten digits that prints nothing and never imports runner.

    runner run examples/tensorboard_only.py
    runner run --set EPOCHS=5 examples/tensorboard_only.py

All that it sends to TensorBoard appears in the report too, and its constants are the parameters.
"""

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.tensorboard import SummaryWriter

EPOCHS = 20
BATCH_SIZE = 50
LEARNING_RATE = 0.02
HIDDEN = 32
SEED = 0
LOG_DIR = "out/tensorboard"

# Load the digits
digits = load_digits()
images = torch.tensor(digits.data / 16, dtype=torch.float32)
labels = torch.tensor(digits.target)
train, valid = torch.arange(len(images)).split(1500)

# Build the model
torch.manual_seed(SEED)
model = nn.Sequential(nn.Linear(64, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 10))
optimizer = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE, weight_decay=0.1)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
writer = SummaryWriter(LOG_DIR)
writer.add_text("model", f"```\n{model}\n```")

# Train
step = 0
for _ in range(EPOCHS):
    for batch in train[torch.randperm(len(train))].split(BATCH_SIZE):
        loss = cross_entropy(model(images[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        step += 1
        writer.add_scalar("train/loss", loss, step)
    with torch.no_grad():
        scores = model(images[valid])
        accuracy = (scores.argmax(1) == labels[valid]).float().mean()
        filters = model[0].weight.reshape(-1, 1, 8, 8).tanh() / 2 + 0.5
    writer.add_scalar("valid/loss", cross_entropy(scores, labels[valid]), step)
    writer.add_scalar("valid/accuracy", accuracy, step)
    writer.add_scalar("learning_rate", schedule.get_last_lr()[0], step)
    writer.add_images("filters", nn.functional.pad(filters, (1, 1, 1, 1), value=1), step)
    schedule.step()

# Log the mistakes
wrong = valid[scores.argmax(1) != labels[valid]]
writer.add_images("mistakes", images[wrong].reshape(-1, 1, 8, 8), step)
writer.add_hparams({"optimizer": "AdamW"}, {"final_accuracy": accuracy}, run_name="summary")
writer.close()
