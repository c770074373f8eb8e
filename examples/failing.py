"""# A run that fails in its third epoch

The data set has 1,030 rows and batches have 64, so the last batch has 6. Training drops that batch, but the
evaluation every third epoch keeps it, and the model's `view` has the batch size written into it. The report
opens with the root cause, the line, and the shapes that give the fault away.
"""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

BATCH_SIZE = 64
EPOCHS = 5


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution = nn.Conv1d(1, 4, kernel_size=5)
        self.head = nn.Linear(4 * 28, 2)

    def forward(self, signals):
        hidden = self.convolution(signals).relu()
        return self.head(hidden.view(BATCH_SIZE, 4 * 28))


def evaluate(model, data, epoch):
    try:
        hits = sum((model(x).argmax(dim=1) == y).sum().item() for x, y in DataLoader(data, BATCH_SIZE))
    except RuntimeError as error:
        raise ValueError(f"evaluation failed in epoch {epoch}") from error
    return hits / len(data)


def main():
    # Make slow and fast waves, with noise
    torch.manual_seed(0)
    labels = torch.randint(2, (1030,))
    waves = torch.sin(torch.arange(32) * (0.5 + 0.1 * labels[:, None]) + 6.28 * torch.rand(1030, 1))
    data = TensorDataset((waves + 0.5 * torch.randn(1030, 32)).unsqueeze(1), labels)
    model = Classifier()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    # Train
    for epoch in range(1, EPOCHS + 1):
        batches = DataLoader(data, BATCH_SIZE, shuffle=True, drop_last=True)
        for index, (signals, targets) in enumerate(batches):
            loss = nn.functional.cross_entropy(model(signals), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if index % 4 == 0:
                print(f"epoch {epoch} [{index}/{len(batches)}] loss {loss.item():.4f}")
        if epoch % 3 == 0:
            print(f"epoch {epoch} accuracy {evaluate(model, data, epoch):.3f}")

    # Report
    print(f"final accuracy {evaluate(model, data, EPOCHS):.3f}")


if __name__ == "__main__":
    main()
