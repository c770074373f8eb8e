"""A Lightning classifier of scikit-learn's handwritten digits, which never imports runner.

    runner run examples/lightning_digits.py
    runner run --set EPOCHS=3 examples/lightning_digits.py

Each `self.log` becomes a curve, the hyperparameters are parameters, and the checkpoints are listed.
"""

import lightning
import torch
from lightning.pytorch.callbacks import LearningRateMonitor, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split

EPOCHS = 12
BATCH_SIZE = 50
OUT = "out/lightning"


class Classifier(lightning.LightningModule):
    def __init__(self, hidden: int = 64, dropout: float = 0.1, learning_rate: float = 0.01) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(
            nn.Linear(64, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, 10)
        )

    def score(self, batch: list[torch.Tensor], split: str) -> torch.Tensor:
        images, labels = batch
        logits = self.layers(images)
        loss = nn.functional.cross_entropy(logits, labels)
        self.log(f"{split}_loss", loss, prog_bar=True)
        self.log(
            f"{split}_accuracy", (logits.argmax(1) == labels).float().mean(), on_step=False, on_epoch=True
        )
        return loss

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return self.score(batch, "train")

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        self.score(batch, "val")

    def test_step(self, batch: list[torch.Tensor]) -> None:
        self.score(batch, "test")

    def configure_optimizers(self) -> dict[str, object]:
        optimizer = torch.optim.AdamW(self.parameters(), lr=self.hparams.learning_rate)
        return {
            "optimizer": optimizer,
            "lr_scheduler": torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS),
        }


# Load the digits
lightning.seed_everything(0)
digits = load_digits()
examples = TensorDataset(torch.tensor(digits.data / 16, dtype=torch.float32), torch.tensor(digits.target))
train, valid, test = random_split(examples, [1250, 250, 297])

# Train
model = Classifier()
trainer = lightning.Trainer(
    max_epochs=EPOCHS,
    logger=CSVLogger(OUT),
    log_every_n_steps=25,
    callbacks=[
        ModelCheckpoint(f"{OUT}/checkpoints", "best", monitor="val_loss", enable_version_counter=False),
        LearningRateMonitor(),
    ],
)
trainer.fit(model, DataLoader(train, BATCH_SIZE, shuffle=True), DataLoader(valid, BATCH_SIZE))

# Test the best checkpoint
trainer.test(dataloaders=DataLoader(test, BATCH_SIZE), ckpt_path="best")
