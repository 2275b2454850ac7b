"""The step in PyTorch."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from problem import Array, Case, Layers, Problem, Step


def burgers_autograd_loss(problem: Problem, layers: Layers) -> Array:
    """Nested reverse mode, as most PINN programs are written."""
    points = problem.interior.detach().requires_grad_()
    u = problem.network(layers, points)
    (first,) = torch.autograd.grad(u.sum(), points, create_graph=True)
    (second,) = torch.autograd.grad(first[:, 0].sum(), points, create_graph=True)
    return problem.burgers_loss(layers, u[:, 0], first[:, 0], first[:, 1], second[:, 0])


def flow_autograd_loss(problem: Problem, layers: Layers) -> Array:
    """Likewise, in five sweeps: one through psi's Laplacian gives both viscous terms."""
    points = problem.interior.detach().requires_grad_()

    def gradient(field: Array) -> Array:
        return torch.autograd.grad(field.sum(), points, create_graph=True)[0].unbind(1)

    d: dict[str, Array] = {}
    psi, p = problem.network(layers, points).unbind(1)
    d["p_x"], d["p_y"], _ = gradient(p)
    d["x"], d["y"], _ = gradient(psi)
    d["xx"], d["xy"], d["xt"] = gradient(d["x"])
    _, d["yy"], d["yt"] = gradient(d["y"])
    d["lap_x"], d["lap_y"], _ = gradient(d["xx"] + d["yy"])
    return problem.flow_loss(d)


AUTOGRAD_LOSSES = {"burgers": burgers_autograd_loss, "navier_stokes": flow_autograd_loss}


class Recording:
    """The loss and gradient as one CUDA graph, which each call launches."""

    def __init__(self, launch: Step) -> None:
        # The graph holds only the addresses of the weights and points; `launch` owns them.
        self.launch = launch

        # Libraries set themselves up at their first use on a stream, which a recording forbids.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                launch()
        torch.cuda.synchronize()

        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=stream):
            self.result = launch()

    def __call__(self) -> tuple[Array, list[Array]]:
        self.graph.replay()
        return self.result


def make_step(method: str, case: Case, folder: Path, threads: int, device: str) -> Step:
    # Gaussians underflow. This comes first, so that the worker threads inherit it.
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    torch.set_float32_matmul_precision("highest")  # no TF32

    problem = Problem.load(case, folder, torch, lambda array: torch.tensor(array, device=device))
    parameters = [array.requires_grad_() for layer in problem.layers for array in layer]

    traits = method.split("-")
    loss: Callable[[Layers], Array]
    if "autograd" in traits:
        loss = partial(AUTOGRAD_LOSSES[case.equation], problem)
    else:
        loss = partial(problem.taylor_loss, stacked="stacked" in traits)
    compiler_graphs = "compile" in traits and device == "cuda"
    if "compile" in traits:
        mode = "reduce-overhead" if compiler_graphs else "default"  # CUDA graphs
        loss = torch.compile(loss, fullgraph=True, dynamic=False, mode=mode)

    def loss_and_gradient() -> tuple[Array, list[Array]]:
        if compiler_graphs:
            torch.compiler.cudagraph_mark_step_begin()
        value = loss(problem.layers)
        # A loss of derivatives alone does not reach the last bias.
        gradient = torch.autograd.grad(value, parameters, materialize_grads=True)
        return value.detach(), list(gradient)

    launch: Step = loss_and_gradient
    if "graph" in traits:
        launch = Recording(launch)

    def step() -> tuple[Array, list[Array]]:
        result = launch()
        if device == "cuda":
            torch.cuda.synchronize()
        return result

    return step
