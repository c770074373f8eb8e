"""Trains alone, and then with real ranks, and prints what each process ended with as JSON.

The ranks are forked, which saves each of them from importing torch.
"""

import dataclasses
import json
import multiprocessing
import os
from pathlib import Path

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import ChainDataset, DataLoader, DistributedSampler, TensorDataset

from runner import RunnerError
from runner.train import HardExamples
from tests.train.epochs.toy import Noise, hooked, network, samples, train, weights

STEP_SAMPLES = 12


def outcome(model, *loaders, **options):
    return {**dataclasses.asdict(train(model, *loaders, **options)), "weights": weights(model)}


def comparable(rank, count):
    """Cases in which any number of ranks must agree. Only the first rank's seed may matter."""
    size = STEP_SAMPLES // count

    def case(rows=41, valid_rows=23, sampler=lambda data: None, drop_last=False, optimizer=None, **options):
        data, valid = samples(rows), samples(valid_rows, seed=1)
        model = network(seed=rank)
        sampler = sampler(data)
        if optimizer:
            options["optimizer"] = optimizer(model.parameters())
        loader = DataLoader(data, size, shuffle=sampler is None, sampler=sampler, drop_last=drop_last)
        shared = DistributedSampler(valid, count, rank) if isinstance(sampler, DistributedSampler) else None
        return outcome(model, loader, DataLoader(valid, size, sampler=shared), **options)

    return {
        "even": case(48),
        "a rank runs out": case(37),
        "a short last batch": case(45, score="f1"),
        "drop_last": case(45, drop_last=True),
        "a rank has nothing to validate": case(valid_rows=3, score="recall"),
        "DistributedSampler": case(sampler=lambda data: DistributedSampler(data, count, rank)),
        "HardExamples": case(sampler=lambda data: HardExamples(data.tensors[1], 0.42), epochs=6),
        "class weights": case(loss=nn.CrossEntropyLoss(torch.tensor([1, 5, 0.2], dtype=torch.float64))),
        "summed loss": case(loss=nn.CrossEntropyLoss(reduction="sum")),
        "L-BFGS": case(
            optimizer=lambda each: torch.optim.LBFGS(each, max_iter=2, line_search_fn="strong_wolfe")
        ),
        "patience": case(epochs=30, min_delta=0.1, patience=2),
    }


def particular(rank, folder):
    """Cases that need ranks."""
    results = {"timeout": outcome(network(), timeout=0 if rank == 1 else 1000)}
    inputs, labels = samples(16).tensors
    inputs[12] = torch.nan  # In the second batch, which is rank 1's.
    results["non-finite"] = outcome(network(), DataLoader(TensorDataset(inputs, labels), 8))
    results["own wrapper"] = outcome(DistributedDataParallel(network()), list(DataLoader(samples(40), 8)))

    def noisy(seed, **options):
        data = samples(40)
        loader = DataLoader(data, 5, sampler=HardExamples(data.tensors[1], 0.5), num_workers=1)
        return outcome(network(nn.BatchNorm1d(8), Noise(), seed=seed + rank), loader, **options)

    results["unbroken"] = noisy(0)
    own_disk = Path(folder, f"disk-{rank}")
    noisy(0, epochs=1, checkpoints=own_disk)
    results["resumed"] = noisy(7, checkpoints=own_disk)
    results["wrote"] = own_disk.exists()

    calls = []
    train(hooked(network(), calls.append), DataLoader(samples(48), 6), epochs=1)
    results["batches"] = len(calls)

    sampler = HardExamples([0] * 20, 0.25)
    sampler.update(range(rank, 20, 2), range(rank, 20, 2))
    results["own loop"] = len(sampler), list(sampler)
    try:
        train(network(), DataLoader(ChainDataset([])))
    except RunnerError as error:
        results["stream"] = str(error)
    return results


def work(rank, count, start):
    if start == "variables":
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(count), MASTER_ADDR="127.0.0.1", MASTER_PORT="29500")
    else:
        store = Path(f"{start}.store").absolute().as_uri()
        distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=count)
    results = comparable(rank, count) | (particular(rank, start) if start == "store" else {})
    Path(f"{start}-{rank}.json").write_text(json.dumps(results))
    distributed.destroy_process_group()


def launch(count, start):
    fork = multiprocessing.get_context("fork")
    ranks = [fork.Process(target=work, args=(rank, count, start)) for rank in range(count)]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    return [json.loads(Path(f"{start}-{rank}.json").read_text()) for rank in range(count)]


if __name__ == "__main__":
    alone = comparable(0, 1)
    groups = {start: launch(count, start) for start, count in (("store", 2), ("variables", 2), ("three", 3))}
    print(json.dumps({"alone": alone, **groups}))
