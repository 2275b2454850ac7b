"""Writes architectures-reference.json: Fourier networks and PINNsformers by PyTorch's autograd.

Run it from anywhere, with PyTorch installed. Everything is in float64.
"""

# Lint runs without PyTorch, whose classes are then of unknown type.
# mypy: allow-subclassing-any

import json
import math
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

Case = dict[str, object]


class Wavelet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(2))

    def forward(self, z: Tensor) -> Tensor:
        return self.weights[0] * z.sin() + self.weights[1] * z.cos()


class Net(nn.Module):
    """Maps points to points x tokens values, and lists its tensors under pinnjet's names."""

    shifts: Tensor  # tokens x coordinates

    def __init__(self) -> None:
        super().__init__()
        self.parts = nn.ModuleList()
        # The parameter, and the rows of it that make the block.
        self.blocks: dict[str, tuple[Tensor, slice]] = {}
        self.shifts = torch.zeros(1, 2)

    def name(self, name: str, weight: Tensor, bias: Tensor, rows: slice = slice(None)) -> None:
        self.blocks[f"{name}.weight"] = (weight, rows)
        self.blocks[f"{name}.bias"] = (bias, rows)

    def linear(self, name: str, fan_in: int, fan_out: int) -> nn.Linear:
        layer = nn.Linear(fan_in, fan_out)
        self.parts.append(layer)
        self.name(name, layer.weight, layer.bias)
        return layer

    def wavelet(self, name: str) -> Wavelet:
        wavelet = Wavelet()
        self.parts.append(wavelet)
        self.blocks[f"{name}.activation"] = (wavelet.weights, slice(None))
        return wavelet


class Fourier(Net):
    """Hidden widths 4 and 3 on two frequencies, over the standardised box [-1, 1] x [0, 1]."""

    def __init__(self, space: int, time: int, equilibrated: bool) -> None:
        super().__init__()
        self.equilibrated = equilibrated
        self.first = self.linear("0", 4, 4)
        self.inner = self.linear("1", 4, 3)
        self.last = self.linear("2", 3 * space * max(time, 1), 1)
        self.space = [self.fixed(f"fourier.{i}", 1 if time else 2) for i in range(space)]
        self.time = [self.fixed(f"fourier.time.{j}", 1) for j in range(time)]

    def fixed(self, name: str, columns: int) -> Tensor:
        b = torch.round(torch.randn(2, columns), decimals=2)
        self.name(name, b, torch.zeros(2))
        return b

    def branch(self, z: Tensor, b: Tensor) -> Tensor:
        h = torch.tanh(self.first(torch.cat([(z @ b.T).sin(), (z @ b.T).cos()], 1)))
        w = self.inner.weight / (self.inner.weight.norm(dim=1)[:, None] if self.equilibrated else 1)
        return torch.tanh(h @ w.T + self.inner.bias)

    def forward(self, points: Tensor) -> Tensor:
        z = (points - torch.tensor([0, 0.5])) / (torch.tensor([2, 1]) / math.sqrt(12))
        if self.time:
            x, t = z[:, :1], z[:, 1:]
            parts = [self.branch(x, b) * self.branch(t, c) for b in self.space for c in self.time]
        else:
            parts = [self.branch(z, b) for b in self.space]
        values: Tensor = self.last(torch.cat(parts, 1))
        return values


class Pinnsformer(Net):
    """Three tokens 0.1 apart, and hidden widths 3 and 5."""

    def __init__(self, axis: int, width: int, heads: int) -> None:
        super().__init__()
        self.shifts = 0.1 * torch.arange(3)[:, None] * torch.eye(2)[axis]
        self.embedding = self.linear("embedding", 2, width)
        self.encoder = self.stage("encoder", width, heads)
        self.decoder = self.stage("decoder", width, heads)
        self.head = self.chain("head", width, 5, 1)

    def chain(self, name: str, fan_in: int, hidden: int, fan_out: int) -> nn.Sequential:
        return nn.Sequential(
            self.linear(f"{name}.0", fan_in, hidden),
            self.wavelet(f"{name}.0"),
            self.linear(f"{name}.1", hidden, hidden),
            self.wavelet(f"{name}.1"),
            self.linear(f"{name}.2", hidden, fan_out),
        )

    def stage(self, name: str, width: int, heads: int) -> Callable[[Tensor, Tensor | None], Tensor]:
        attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.parts.append(attention)
        for k, role in enumerate(["query", "key", "value"]):
            rows = slice(k * width, (k + 1) * width)
            self.name(
                f"{name}.attention.{role}", attention.in_proj_weight, attention.in_proj_bias, rows
            )
        self.name(f"{name}.attention.output", attention.out_proj.weight, attention.out_proj.bias)
        first = self.wavelet(f"{name}.attention")
        second = self.wavelet(f"{name}.feed_forward")
        feed_forward = self.chain(f"{name}.feed_forward", width, 3, width)
        last = self.wavelet(name)

        def run(e: Tensor, memory: Tensor | None) -> Tensor:
            a = first(e)
            source = a if memory is None else memory
            h = e + attention(a, source, source)[0]
            result: Tensor = last(h + feed_forward(second(h)))
            return result

        return run

    def forward(self, points: Tensor) -> Tensor:
        e = self.embedding(points[:, None] + self.shifts)
        values: Tensor = self.head(self.decoder(e, self.encoder(e, None)))
        return values[:, :, 0]


def slope(u: Tensor, points: Tensor, axis: int) -> Tensor:
    """The derivative of each token's own column in the point's coordinate."""
    columns = [torch.autograd.grad(c.sum(), points, create_graph=True)[0] for c in u.unbind(1)]
    return torch.stack(columns, 1)[:, :, axis]


def reference(net: Net) -> Case:
    """Forced Burgers and a wall condition averaged over the tokens; initial data on token 0."""
    with torch.no_grad():
        for parameter in net.parameters():  # short numbers, with no two wavelets or biases alike
            parameter.copy_(torch.round(parameter + 0.3 * torch.randn_like(parameter), decimals=2))
    points = torch.tensor([[-0.7, 0.1], [0.2, 0.9], [0.6, 0.4]], requires_grad=True)
    x, t = (points[:, None] + net.shifts).unbind(2)
    u = net(points)
    u_x, u_t = slope(u, points, 0), slope(u, points, 1)
    u_xx = slope(u_x, points, 0)
    residuals = u_t + u * u_x - x * t * u_xx - (3 * x + t).sin() * (x - 2 * t)
    wall = u - x * (1 + t)
    start = u[:, 0] - 0.5
    loss = residuals.square().mean() + wall.square().mean() + start.square().mean()
    loss.backward()

    def gradient(tensor: Tensor) -> Tensor:
        return torch.zeros_like(tensor) if tensor.grad is None else tensor.grad

    return {
        "points": points.tolist(),
        "jet": torch.stack([c[:, 0] for c in (u, u_x, u_t, u_xx)], 1).tolist(),
        "residuals": residuals.tolist(),
        "loss": loss.item(),
        "parameters": {k: v[rows].flatten().tolist() for k, (v, rows) in net.blocks.items()},
        "gradient": {
            k: gradient(v)[rows].flatten().tolist() for k, (v, rows) in net.blocks.items()
        },
    }


def main() -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    nets = {
        "plain": Fourier(1, 0, equilibrated=False),
        "multi_scale": Fourier(3, 0, equilibrated=False),
        "spatio_temporal": Fourier(2, 3, equilibrated=True),
        "pinnsformer": Pinnsformer(axis=1, width=6, heads=2),
        "pinnsformer_along_x": Pinnsformer(axis=0, width=3, heads=1),
    }
    lines = [f'"{k}":{json.dumps(reference(v), separators=(",", ":"))}' for k, v in nets.items()]
    path = Path(__file__).with_name("architectures-reference.json")
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
