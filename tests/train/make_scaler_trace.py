"""Prints what torch.amp.GradScaler does in a few runs, for scaler_trace.hpp to replay.

    python make_scaler_trace.py cpu > scaler_trace_cpu.txt
    python make_scaler_trace.py cuda > scaler_trace_cuda.txt

The model is linear in its weights and the rates are powers of two, so that every
figure is the same, to the bit, on any processor and LibTorch version.
"""

import math
import random
import sys

import torch

# init_scale, growth_factor, backoff_factor, growth_interval, enabled
RUNS = [
    (65536.0, 2.0, 0.5, 3, True),
    (1000.1, 1.7, 0.3, 2, True),
    (2.0**126, 2.0, 0.5, 1, True),
    (65536.0, 2.0, 0.5, 3, False),
]
ACTIONS = ["plain", "plain", "clip", "accumulate", "reload", "first_only", "set_scale"]


def coefficient(rng, faults):
    """Mostly ordinary. 1e35 is finite, and overflows only once it is scaled."""
    if faults and rng.random() < 0.06:
        return rng.choice([math.inf, math.nan, 1e35])
    return rng.randint(-999, 999) / 1000


def run(rng, settings, device):
    scaler = torch.amp.GradScaler(device, *settings)
    first, second = (torch.ones(1, requires_grad=True) for _ in range(2))
    wide = torch.ones(1, dtype=torch.float64, requires_grad=True)
    table = torch.ones(3, 1, requires_grad=True)
    groups = [{"params": [first]}, {"params": [second, wide], "lr": 0.25}]
    optimizers = [torch.optim.SGD(groups, lr=0.5), torch.optim.SGD([table], lr=0.125)]
    stepped = []
    for optimizer in optimizers:
        optimizer.register_step_post_hook(lambda which, *_: stepped.append(which))
    print("run", *settings[:4], int(settings[4]))

    for step in range(40):
        calm = not settings[4] or (settings[0] > 1e30 and step < 6)
        action = "plain" if step < 6 else rng.choice(ACTIONS)
        c = [coefficient(rng, not calm) for _ in range(4)]
        stepped.clear()
        for optimizer in optimizers:
            optimizer.zero_grad()
        for _ in range(2 if action == "accumulate" else 1):
            row = torch.embedding(table, torch.tensor([step % 3]), sparse=True)
            dense = (first * c[0] + second * c[1] + (wide * c[2]).float()).sum()
            for loss in scaler.scale([dense, (row * c[3]).sum()]):
                loss.backward()
        if action == "clip":
            scaler.unscale_(optimizers[0])
            torch.nn.utils.clip_grad_value_([first, second], 0.25)
        scaler.step(optimizers[0])
        if action == "first_only":
            scaler.unscale_(optimizers[1])
        else:
            scaler.step(optimizers[1])
        scaler.update(777.7 if action == "set_scale" else None)
        if action == "reload":
            state = scaler.state_dict()
            scaler = torch.amp.GradScaler(device, enabled=settings[4])
            scaler.load_state_dict(state)

        weights = [first.item(), second.item(), wide.item(), *table.view(-1).tolist()]
        flags = [int(optimizer in stepped) for optimizer in optimizers]
        tracker = scaler.state_dict().get("_growth_tracker", 0)
        print(action, *c, *flags, scaler.get_scale(), tracker, *weights)


if __name__ == "__main__":
    print("scaler-trace 1 from torch", torch.__version__)
    torch.set_default_device(sys.argv[1])
    generator = random.Random(1)
    for run_settings in RUNS:
        run(generator, run_settings, sys.argv[1])
