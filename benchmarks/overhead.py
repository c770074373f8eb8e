"""The CPU time of our own processes during five minutes of real training, with all capture on."""

import time

import psutil

from benchmarks.measuring import RUNNER, Bench, Row

SECONDS = 300
SCRIPT = f"""
import os, time
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch.utils.tensorboard import SummaryWriter

torch.set_num_threads(1)
digits = torch.tensor(load_digits().data, dtype=torch.float32) / 16
model = torch.nn.Sequential(torch.nn.Linear(64, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 64))
optimizer, writer = torch.optim.Adam(model.parameters()), SummaryWriter("events")
began, step = time.monotonic(), 0
while time.monotonic() - began < {SECONDS}:
    output = model(digits + 0.2 * torch.randn_like(digits))
    loss = (output - digits).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    writer.add_scalar("loss", loss.item(), step)
    if step % 10 == 0:
        print(f"step {{step}} largest error {{(output - digits).abs().max():.3f}}")
    if step % 100 == 0:
        Image.fromarray((output[:256].clamp(0, 1) * 255).byte().reshape(128, 128).numpy()).save("now.png")
    step += 1
with open("trained", "w") as file:
    file.write(str(os.getpid()))
time.sleep(2)
"""


def overhead(bench: Bench) -> Row:
    began = time.monotonic()
    process = bench.start([RUNNER, "run", bench.write("train.py", SCRIPT)])
    signal = bench.folder / "trained"
    while not (signal.exists() and signal.read_text()):
        if process.poll() is not None:
            raise SystemExit((bench.folder / "stderr").read_text())
        time.sleep(0.5)
    supervisor = psutil.Process(process.pid)
    ours = [each for each in (supervisor, *supervisor.children()) if each.pid != int(signal.read_text())]
    share = sum(sum(each.cpu_times()[:4]) for each in ours) / (time.monotonic() - began)
    process.wait()
    work = "five minutes of training, all capture on, the report live"
    return Row(work, f"{share:.1%} of a core", "", "under 5%", share < 0.05)
