"""Writes beyond-boxes-reference.json: losses and gradients by PyTorch's autograd, in float64.

Every network runs at every point, with no sharing. Parameter i is 0.6 sin(1.7 i + 0.3).
"""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from scipy.special import roots_legendre
from torch import Tensor

torch.set_default_dtype(torch.float64)


class Flat:
    """Hands out the parameters in pinnjet's order."""

    def __init__(self) -> None:
        self.all = (0.6 * torch.sin(1.7 * torch.arange(1000) + 0.3)).requires_grad_()
        self.used = 0

    def take(self, *shape: int) -> Tensor:
        first, self.used = self.used, self.used + int(np.prod(shape))
        return self.all[first : self.used].reshape(shape)

    def mlp(self, widths: list[int], equilibrated: bool = False) -> Callable[[Tensor], Tensor]:
        """Of tanh, or else of Gaussians with s = 0.7 and rows of unit length."""
        layers = [(self.take(m, n), self.take(m)) for n, m in zip(widths, widths[1:])]

        def run(z: Tensor) -> Tensor:
            for k, (w, b) in enumerate(layers[:-1]):
                if equilibrated and k > 0:
                    w = w / w.norm(dim=1, keepdim=True)
                z = z @ w.T + b
                z = torch.exp(-z * z / 0.98) if equilibrated else torch.tanh(z)
            return z @ layers[-1][0].T + layers[-1][1]

        return run

    def result(self, *residuals: Tensor) -> dict[str, object]:
        loss = torch.stack([(r * r).mean() for r in residuals]).sum()
        gradient = torch.autograd.grad(loss, self.all)[0][: self.used]
        return {"loss": loss.item(), "gradient": gradient.tolist()}


def d(u: Tensor, at: Tensor, *axes: int) -> Tensor:
    for axis in axes:
        u = torch.autograd.grad(u.sum(), at, create_graph=True)[0][:, axis]
    return u


def line(count: int) -> Tensor:
    return torch.linspace(0, 1, count)


def separable() -> dict[str, object]:
    flat = Flat()
    a, b, c = (flat.mlp([1, 4, 4, 6], equilibrated=True) for _ in range(3))
    k = flat.take(1)[0]
    at = torch.cartesian_prod(line(5), line(3), line(4)).requires_grad_()
    u, v = (a(at[:, :1]) * b(at[:, 1:2]) * c(at[:, 2:])).reshape(-1, 2, 3).sum(2).T
    first = d(u, at, 2) - k * (d(u, at, 0, 0) + d(u, at, 1, 1)) + v * d(u, at, 0)
    return flat.result(first, d(v, at, 0, 2) + u * at[:, 1] - 1)


def operator() -> dict[str, object]:
    flat = Flat()
    trunk, first, second = flat.mlp([2, 5, 4]), flat.mlp([3, 5, 4]), flat.mlp([3, 5, 4])
    values = torch.cos(torch.arange(6.0) * 0.9).reshape(3, 2).T
    node, time, i, j = torch.cartesian_prod(*(torch.arange(n) for n in (3, 4, 2, 2))).T
    at = torch.stack([node / 2, time / 3], 1).requires_grad_()
    u = (trunk(at) * first(values[i]) * second(2 * values[j])).sum(1)
    source, rate = values[i, node], 2 * values[j, node]
    return flat.result(d(u, at, 1) - 0.1 * d(u, at, 0, 0) + rate * u * u - source)


def integral() -> dict[str, object]:
    flat = Flat()
    net = flat.mlp([2, 5, 1])
    k = flat.take(1)[0]
    at = torch.cartesian_prod(line(4), line(3)).requires_grad_()
    total = torch.zeros(len(at))
    for node, weight in zip(*roots_legendre(40)):
        s = (at[:, 0] * (1 + node) / 2).detach()
        there = torch.stack([s, at[:, 1].detach()], 1).requires_grad_()
        w = net(there)[:, 0]
        kernel = torch.exp(k * (s - at[:, 0]))
        total = total + weight * at[:, 0] / 2 * kernel * (w * w + d(w, there, 0))
    u = net(at)[:, 0]
    return flat.result(d(u, at, 1) + u * total - 1)


if __name__ == "__main__":
    cases = {case.__name__: case() for case in (separable, operator, integral)}
    Path(__file__).with_name("beyond-boxes-reference.json").write_text(json.dumps(cases) + "\n")
