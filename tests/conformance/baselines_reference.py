"""Writes baselines-reference.json: ten steps of each baseline on Burgers' equation, by PyTorch.

Run it from anywhere, with PyTorch 2.9 or newer. Everything is in float64.
"""

import json
import math
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import torch
from torch import Tensor

Blocks = dict[str, Tensor]
Net = Callable[[Blocks, Tensor], Tensor]
Step = Callable[[], object]

STEPS = 10
RATE = 0.02
DECAY = 0.3
FROZEN = ("1.bias", "fourier.weight")


def linear(p: Blocks, name: str, z: Tensor) -> Tensor:
    return z @ p[f"{name}.weight"].T + p[f"{name}.bias"]


def mlp(p: Blocks, z: Tensor) -> Tensor:
    for k in range(3):
        z = linear(p, str(k), z).tanh()
    return linear(p, "3", z)[:, 0]


def pirate_features(p: Blocks, z: Tensor) -> Tensor:
    """Two blocks, whose matrices have equilibrated rows."""

    def layer(name: str, h: Tensor) -> Tensor:
        w = p[f"{name}.weight"]
        if name.startswith("block"):
            w = w / w.norm(dim=1, keepdim=True)
        return (h @ (p[f"{name}.scale"][:, None] * w).T + p[f"{name}.bias"]).tanh()

    angle = z @ p["fourier.weight"].T
    x = torch.cat([angle.cos(), angle.sin()], 1)
    u, v = layer("u", x), layer("v", x)
    for block in ("block0", "block1"):
        f = layer(f"{block}.0", x)
        g = layer(f"{block}.1", f * u + (1 - f) * v)
        h = layer(f"{block}.2", g * u + (1 - g) * v)
        x = p[f"{block}.alpha"] * h + (1 - p[f"{block}.alpha"]) * x
    return x


def piratenet(p: Blocks, z: Tensor) -> Tensor:
    return pirate_features(p, z) @ p["last.weight"][0]


def residuals(net: Net, p: Blocks, inside: Tensor, edge: Tensor) -> tuple[Tensor, Tensor]:
    at = inside.clone().requires_grad_()
    u = net(p, at)
    du = torch.autograd.grad(u.sum(), at, create_graph=True)[0]
    u_xx = torch.autograd.grad(du[:, 0].sum(), at, create_graph=True)[0][:, 0]
    pde = du[:, 1] + u * du[:, 0] - 0.01 / math.pi * u_xx
    return pde, net(p, edge) + (math.pi * edge[:, 0]).sin()


def adam(p: list[Tensor]) -> Step:
    step: Step = torch.optim.Adam(p, RATE).step
    return step


def rmsprop(p: list[Tensor]) -> Step:
    step: Step = torch.optim.RMSprop(p, RATE).step
    return step


def adamw(p: list[Tensor]) -> Step:
    groups = [{"params": [w], "weight_decay": DECAY if w.ndim == 2 else 0} for w in p]
    step: Step = torch.optim.AdamW(groups, RATE).step
    return step


def muon(p: list[Tensor]) -> Step:
    matrices = [w for w in p if w.ndim == 2 and min(w.shape) >= 2]
    rest = adamw([w for w in p if all(w is not m for m in matrices)])
    own = torch.optim.Muon(matrices, RATE, weight_decay=DECAY, adjust_lr_fn="match_rms_adamw")

    def step() -> None:
        with mock.patch.object(torch, "bfloat16", torch.float64):  # or it would round to that
            own.step()
        rest()

    return step


class SoapBlock:
    """Algorithms 3 and 4 of Vyas and others. The momentum is kept unrotated, as it is there."""

    def __init__(self, w: Tensor, widest: int) -> None:
        self.w = w
        self.g = w.reshape(len(w), -1)
        self.axes = [a for a in range(2) if w.ndim == 2 and w.shape[a] <= widest]
        self.m, self.v = torch.zeros_like(self.g), torch.zeros_like(self.g)
        self.grams = [torch.zeros(n, n) for n in self.g.shape]
        self.q = [torch.eye(n) for n in self.g.shape]
        self.t = 0

    def step(self) -> None:
        assert self.w.grad is not None
        g = self.w.grad.reshape(self.g.shape)
        if self.t > 0:
            left, right = self.q
            self.m = 0.9 * self.m + 0.1 * g
            self.v = 0.95 * self.v + 0.05 * (left.T @ g @ right) ** 2
            mean = left.T @ self.m @ right / (1 - 0.9**self.t)
            n = mean / ((self.v / (1 - 0.95**self.t)).sqrt() + 1e-3)
            self.w *= 1 - RATE * (DECAY if self.w.ndim == 2 else 0)
            self.w -= RATE * (left @ n @ right.T).reshape(self.w.shape)
        for a in self.axes:
            self.grams[a] = 0.95 * self.grams[a] + 0.05 * (g.T @ g if a else g @ g.T)
            if self.t == 0:
                self.q[a] = torch.linalg.eigh(self.grams[a]).eigenvectors
            elif self.t % 3 == 0:
                order = (self.q[a].T @ self.grams[a] @ self.q[a]).diag().argsort(descending=True)
                self.q[a] = torch.linalg.qr(self.grams[a] @ self.q[a][:, order]).Q
                self.v = self.v.index_select(a, order)
        self.t += 1


def soap(p: list[Tensor], widest: int = 1024) -> Step:
    blocks = [SoapBlock(w, widest) for w in p]

    def step() -> None:
        for block in blocks:
            block.step()

    return step


def flat(p: Blocks) -> list[float]:
    return [value for w in p.values() for value in w.flatten().tolist()]


def copy_of(start: Blocks) -> tuple[Blocks, list[Tensor]]:
    p = {k: w.clone().requires_grad_(k not in FROZEN) for k, w in start.items()}
    return p, [w for w in p.values() if w.requires_grad]


class Trainer:
    def __init__(self) -> None:
        self.inside = torch.rand(12, 2) * torch.tensor([2, 1]) - torch.tensor([1, 0])
        self.edge = torch.stack([torch.linspace(-0.9, 0.8, 6), torch.zeros(6)], 1)

    def run(
        self,
        net: Net,
        start: Blocks,
        method: Callable[[list[Tensor]], Step],
        attention: bool = False,
    ) -> list[float]:
        p, trained = copy_of(start)
        step = method(trained)
        multipliers = torch.full([len(self.inside)], 0.5 if attention else 1.0)
        for _ in range(STEPS):
            pde, edge = residuals(net, p, self.inside, self.edge)
            if attention:
                size = pde.detach().abs()
                multipliers = 0.9 * multipliers + 0.2 * size / size.max()
            for w in trained:
                w.grad = None
            ((multipliers * pde).square().mean() + edge.square().mean()).backward()
            with torch.no_grad():
                step()
        return flat(p)

    def gauss_newton(self, start: Blocks) -> list[float]:
        """Half of each step, with a damping of the loss, by a dense solve."""
        p, trained = copy_of(start)

        def entries() -> Tensor:
            parts = residuals(mlp, p, self.inside, self.edge)
            return torch.cat([part / math.sqrt(len(part)) for part in parts])

        for _ in range(STEPS):
            r = entries()
            rows = [torch.autograd.grad(e, trained, retain_graph=True) for e in r]
            j = torch.stack([torch.cat([g.flatten() for g in row]) for row in rows])
            with torch.no_grad():
                d = torch.linalg.solve(j.T @ j + (r @ r) * torch.eye(j.shape[1]), j.T @ r)
                for w, part in zip(trained, d.split([w.numel() for w in trained])):
                    w -= part.reshape(w.shape) / 2
            assert entries().norm() < r.norm(), "the damping would have been raised"
        return flat(p)


def mlp_start() -> Blocks:
    """No matrix's sides differ by more than 1, so SOAP's first eigenvectors are unique."""
    widths = [2, 3, 3, 2, 1]
    start = {}
    for k in range(4):
        start[f"{k}.weight"] = torch.randn(widths[k + 1], widths[k])
        start[f"{k}.bias"] = torch.randn(widths[k + 1]) / 2
    return start


def pirate_start() -> Blocks:
    start = {"fourier.weight": torch.randn(2, 2)}

    def add(name: str) -> None:
        start[f"{name}.weight"] = torch.randn(4, 4) / 4
        start[f"{name}.bias"] = torch.randn(4) / 2
        start[f"{name}.scale"] = (torch.randn(4) / 2).exp()

    add("u")
    add("v")
    for block in ("block0", "block1"):
        for k in range(3):
            add(f"{block}.{k}")
        start[f"{block}.alpha"] = torch.rand(1)
    start["last.weight"] = torch.zeros(1, 4)
    return start


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    trainer, start, pirate = Trainer(), mlp_start(), pirate_start()
    cases: dict[str, object] = {
        "inside": trainer.inside.tolist(),
        "edge": trainer.edge.tolist(),
        "start": flat(start),
        "rmsprop": trainer.run(mlp, start, rmsprop),
        "adamw": trainer.run(mlp, start, adamw),
        "muon": trainer.run(mlp, start, muon),
        "soap": trainer.run(mlp, start, soap),
        "one_sided_soap": trainer.run(mlp, start, lambda p: soap(p, widest=2)),
        "attention": trainer.run(mlp, start, adam, attention=True),
        "gauss_newton": trainer.gauss_newton(start),
        "pirate_start": flat(pirate),
    }
    target = -(math.pi * trainer.inside[:, :1]).sin()
    fit = torch.linalg.lstsq(pirate_features(pirate, trainer.inside), target).solution
    pirate["last.weight"] = fit.T.contiguous()
    cases["pirate_fitted"] = flat(pirate)
    cases["piratenet"] = trainer.run(piratenet, pirate, adam)
    lines = [f'"{k}":{json.dumps(v, separators=(",", ":"))}' for k, v in cases.items()]
    path = Path(__file__).with_name("baselines-reference.json")
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
