"""Times one loss and gradient in pinnjet, PyTorch and JAX, after checking that they agree.

Each contender is a process, started as `PROGRAM CASE FOLDER THREADS`. pinnjet's writes its network,
points and gradient to FOLDER as .npy files. Each prints its loss, then answers every line that
holds a count with that many steps' times in milliseconds.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import numpy as np

from problem import CASES

PEERS = {
    "torch-autograd": "PyTorch eager, nested autograd",
    "torch-taylor": "PyTorch eager, Taylor by hand",
    "torch-compile": "torch.compile, Taylor by hand",
    "torch-compile-stacked": "torch.compile, Taylor by hand, stacked",
    "jax-jvp": "JAX jit, nested jvp",
    "jax-taylor": "JAX jit, Taylor by hand",
    "jax-taylor-stacked": "JAX jit, Taylor by hand, stacked",
}

ENVIRONMENT = {
    # Without these, glibc hands each large temporary back to the kernel, to be faulted in again at
    # the next step. JAX's step then takes half as long again.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(4 << 30),
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # the contenders share the GPU's memory
}

PAUSE_SECONDS = 0.25  # for the last contender's threads to stop spinning
WARM_UP_STEPS = 2  # at the start of each turn, not counted


class Contender:
    """A running step program, which ends when `stack` closes."""

    def __init__(self, label: str, command: list[str], stack: ExitStack) -> None:
        print(f"  starting {label}", file=sys.stderr)
        self.label = label
        self.times: list[float] = []
        pipe = subprocess.PIPE
        self.process = stack.enter_context(
            subprocess.Popen(
                command, stdin=pipe, stdout=pipe, text=True, env=ENVIRONMENT | os.environ
            )
        )
        (self.loss,) = self.answer()

    def answer(self) -> list[float]:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{self.label} ended early, with status {self.process.wait()}")
        return [float(word) for word in line.split()]

    def take_turn(self, steps: int) -> None:
        time.sleep(PAUSE_SECONDS)
        print(WARM_UP_STEPS + steps, file=self.process.stdin, flush=True)
        self.times += self.answer()[WARM_UP_STEPS:]

    def median(self) -> float:
        return statistics.median(self.times)


def disagreement(ours: Contender, peer: Contender, folder: Path, name: str) -> float:
    """The larger of the relative differences in the loss and the gradient; NaN if either is."""
    gradient = np.load(folder / "gradient.npy").ravel()
    difference = np.linalg.norm(np.load(folder / f"{name}.npy") - gradient) / np.linalg.norm(
        gradient
    )
    return float(np.maximum(difference, abs(peer.loss / ours.loss - 1)))


def report(ours: Contender, peers: list[Contender], differences: list[float]) -> None:
    fastest = min(peer.median() for peer in peers)
    print(f"{'':40}{'median ms':>10}{'quartiles':>20}{'speed':>8}{'differs by':>12}")
    for contender, difference in zip([ours, *peers], ["", *(f"{d:.0e}" for d in differences)]):
        low, high = np.percentile(contender.times, [25, 75])
        median = contender.median()
        spread = f"{low:.4g} - {high:.4g}"
        print(
            f"{contender.label:40}{median:10.4g}{spread:>20}{fastest / median:8.2f}{difference:>12}"
        )
    print(f"pinnjet runs at {fastest / ours.median():.2f} times the speed of the fastest peer.")


def compare(case: str, names: list[str], options: argparse.Namespace) -> None:
    settings = CASES[case]
    print(f"\n{case}: {'-'.join(map(str, settings.widths))}, {settings.dtype}", flush=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        arguments = [case, str(folder), str(options.threads)]
        ours = Contender("pinnjet", [str(options.step.resolve()), *arguments], stack)

        peers, differences = [], []
        script = [sys.executable, str(Path(__file__).with_name("peer.py"))]
        for name in names:
            peer = Contender(PEERS[name], [*script, name, options.device, *arguments], stack)
            difference = disagreement(ours, peer, folder, name)
            if not difference <= settings.tolerance:
                sys.exit(
                    f"{peer.label} differs from pinnjet by {difference:.1e} in the loss ({peer.loss} "
                    f"and {ours.loss}) or the gradient; {settings.tolerance} is allowed"
                )
            peers.append(peer)
            differences.append(difference)

        for _ in range(options.rounds):
            for contender in [ours, *peers]:
                contender.take_turn(options.steps or (50 if options.device == "cuda" else 5))
        report(ours, peers, differences)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 1")
    return int(text)


def main() -> None:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", type=Path, help="pinnjet's step program, or step_cuda")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--case", choices=CASES, action="append", help="repeatable; all by default")
    parser.add_argument(
        "--peer", choices=["torch", "jax", *PEERS], action="append", help="likewise"
    )
    parser.add_argument("--threads", type=count, default=min(2, len(cores)))
    parser.add_argument("--rounds", type=count, default=7, help="turns that each contender takes")
    parser.add_argument("--steps", type=count, help="timed steps in a turn: 5, or 50 on a GPU")
    options = parser.parse_args()
    if not options.step.is_file():
        parser.error(f"{options.step} is not a file; scripts/compare builds it")
    if options.threads > len(cores):
        parser.error(f"--threads is {options.threads}, but there are {len(cores)} cores")

    # JAX has no thread setting, so every contender is confined to the same cores.
    if options.device == "cpu":
        os.sched_setaffinity(0, cores[: options.threads])

    chosen = set(options.peer or PEERS)
    names = [name for name in PEERS if chosen & {name, name.split("-")[0]}]
    frameworks = sorted({name.split("-")[0] for name in names})
    versions = ", ".join(f"{framework} {version(framework)}" for framework in frameworks)
    print(f"One loss and gradient on {options.device}, {options.threads} threads; {versions}")
    for case in options.case or CASES:
        compare(case, names, options)


if __name__ == "__main__":
    main()
