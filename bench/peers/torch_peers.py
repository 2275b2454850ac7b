"""The step in PyTorch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from problem import Array, Case, Layers, Problem, Step


def autograd_loss(problem: Problem, layers: Layers) -> Array:
    """Nested reverse mode, as most PINN programs are written."""
    points = problem.interior.detach().requires_grad_()
    u = problem.network(layers, points)
    (first,) = torch.autograd.grad(u.sum(), points, create_graph=True)
    (second,) = torch.autograd.grad(first[:, 0].sum(), points, create_graph=True)
    return problem.loss(layers, u[:, 0], first[:, 0], first[:, 1], second[:, 0])


def make_step(method: str, case: Case, folder: Path, threads: int, device: str) -> Step:
    # Gaussians underflow. This comes first, so that the worker threads inherit it.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.set_float32_matmul_precision("highest")  # no TF32

    problem = Problem.load(case, folder, torch, lambda array: torch.tensor(array, device=device))
    parameters = [array.requires_grad_() for layer in problem.layers for array in layer]

    loss: Callable[[Layers], Array]
    if method == "autograd":
        loss = partial(autograd_loss, problem)
    else:
        loss = partial(problem.taylor_loss, stacked=method.endswith("stacked"))
    graphed = method.startswith("compile") and device == "cuda"
    if method.startswith("compile"):
        mode = "reduce-overhead" if graphed else "default"  # CUDA graphs
        loss = torch.compile(loss, fullgraph=True, dynamic=False, mode=mode)

    def step() -> tuple[Array, list[Array]]:
        if graphed:
            torch.compiler.cudagraph_mark_step_begin()
        value = loss(problem.layers)
        gradient = torch.autograd.grad(value, parameters)
        if device == "cuda":
            torch.cuda.synchronize()
        return value.detach(), list(gradient)

    return step
