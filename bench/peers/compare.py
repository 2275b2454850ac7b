"""Times one loss and gradient in pinnjet, PyTorch and JAX, after checking that they agree.

Each contender is a process, started as `PROGRAM CASE FOLDER THREADS`. pinnjet's writes its network,
points and gradient to FOLDER as .npy files. Each prints its loss, then answers every line that
holds a count with that many steps' times in milliseconds.

A peer that fails, disagrees or runs out of time is reported and the others go on; the exit status
is then 1.
"""

import argparse
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np

from problem import CASES


@dataclass(frozen=True)
class Peer:
    label: str
    beyond_boxes: bool = False  # whether it runs those cases too
    cuda_only: bool = False

    def runs(self, case: str, device: str) -> bool:
        if CASES[case].is_beyond_boxes and not self.beyond_boxes:
            return False
        return device == "cuda" or not self.cuda_only


PEERS = {
    "torch-autograd": Peer("PyTorch eager, nested autograd"),
    "torch-autograd-graph": Peer("PyTorch CUDA graph, nested autograd", cuda_only=True),
    "torch-taylor": Peer("PyTorch eager, Taylor by hand"),
    "torch-taylor-graph": Peer("PyTorch CUDA graph, Taylor by hand", cuda_only=True),
    "torch-compile": Peer("torch.compile, Taylor by hand"),
    "torch-compile-stacked": Peer("torch.compile, Taylor by hand, stacked"),
    "jax-jvp": Peer("JAX jit, nested jvp", beyond_boxes=True),
    "jax-taylor": Peer("JAX jit, Taylor by hand", beyond_boxes=True),
    "jax-taylor-stacked": Peer("JAX jit, Taylor by hand, stacked"),
}

DEFAULT_ENVIRONMENT = {
    # Without these, glibc hands each large temporary back to the kernel, to be faulted in again at
    # the next step. JAX's step then takes half as long again.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(4 << 30),
}

FIXED_ENVIRONMENT = {
    "NVIDIA_TF32_OVERRIDE": "0",  # some containers turn TF32 on, whatever a program asks for
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "0",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # the contenders share the GPU's memory
}

PAUSE_SECONDS = 0.25  # for the last contender's threads to stop spinning
WARM_UP_STEPS = 2  # at the start of each turn, not counted


class Contender:
    """A running step program, which ends when `stack` closes. After a failure it does nothing."""

    def __init__(self, label: str, command: list[str], timeout: float, stack: ExitStack) -> None:
        print(f"  starting {label}", file=sys.stderr)
        self.label = label
        self.timeout = timeout
        self.failure = ""
        self.loss = float("nan")
        self.difference: float | None = None  # from pinnjet
        self.times: list[float] = []
        environment = DEFAULT_ENVIRONMENT | os.environ | FIXED_ENVIRONMENT
        pipe = subprocess.PIPE
        self.process = stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)
        )
        self.asked = time.monotonic()

    def fail(self, reason: str) -> None:
        self.failure = reason
        self.process.kill()
        self.dismiss()

    def dismiss(self) -> None:
        assert self.process.stdin is not None
        with suppress(BrokenPipeError):
            self.process.stdin.close()

    def answer(self) -> list[float]:
        """The numbers on its next line; none if it fails."""
        output = self.process.stdout
        assert output is not None
        left = max(0, self.asked + self.timeout - time.monotonic())
        if not select.select([output], [], [], left)[0]:
            self.fail(f"no answer in {self.timeout:g} s")
            return []
        line = output.readline()
        if not line:
            self.fail(f"ended early, with status {self.process.wait()}")
        return [float(word) for word in line.split()]

    def await_loss(self) -> None:
        if numbers := self.answer():
            (self.loss,) = numbers

    def take_turn(self, steps: int) -> None:
        if self.failure:
            return
        time.sleep(PAUSE_SECONDS)
        self.asked = time.monotonic()
        with suppress(BrokenPipeError):  # then the answer is missing too
            print(WARM_UP_STEPS + steps, file=self.process.stdin, flush=True)
        self.times += self.answer()[WARM_UP_STEPS:]

    def median(self) -> float:
        return statistics.median(self.times)


def check(ours: Contender, peer: Contender, folder: Path, name: str, tolerance: float) -> None:
    """Fails the peer unless its loss and gradient are pinnjet's, to a relative tolerance."""
    if peer.failure:
        return
    gradient = np.load(folder / "gradient.npy").ravel()
    error = np.linalg.norm(np.load(folder / f"{name}.npy") - gradient) / np.linalg.norm(gradient)
    peer.difference = float(np.maximum(error, abs(peer.loss / ours.loss - 1)))  # NaN if either is
    if not peer.difference <= tolerance:
        peer.fail(
            f"differs from pinnjet by {peer.difference:.1e} in the loss ({peer.loss} and "
            f"{ours.loss}) or the gradient; {tolerance} is allowed"
        )


def report(ours: Contender, peers: list[Contender]) -> None:
    medians = [peer.median() for peer in peers if not peer.failure]
    print(f"{'':40}{'median ms':>10}{'quartiles':>20}{'speed':>8}{'differs by':>12}")
    for contender in [ours, *peers]:
        if contender.failure:
            print(f"{contender.label:40} FAILED: {contender.failure}")
            continue
        low, high = np.percentile(contender.times, [25, 75])
        median = contender.median()
        spread = f"{low:.4g} - {high:.4g}"
        speed = f"{min(medians) / median:.2f}" if medians else ""
        difference = "" if contender.difference is None else f"{contender.difference:.0e}"
        print(f"{contender.label:40}{median:10.4g}{spread:>20}{speed:>8}{difference:>12}")
    if medians and not ours.failure:
        fastest = "fastest peer" if len(medians) == len(peers) else "fastest peer that finished"
        ratio = min(medians) / ours.median()
        print(f"pinnjet runs at {ratio:.2f} times the speed of the {fastest}.")
    sys.stdout.flush()


def compare(case: str, names: list[str], options: argparse.Namespace) -> bool:
    """Prints one case's table, and returns whether every contender finished."""
    settings = CASES[case]
    print(f"\n{case}: {'-'.join(map(str, settings.widths))}, {settings.dtype}", flush=True)
    names = [name for name in names if PEERS[name].runs(case, options.device)]
    if not names:
        print(f"None of the chosen peers runs this case on {options.device}.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        arguments = [case, str(folder), str(options.threads)]
        command = [str(options.step.resolve()), *arguments]
        ours = Contender("pinnjet", command, options.timeout, stack)
        ours.await_loss()
        if ours.failure:  # the peers have no network or points
            report(ours, [])
            return False

        peers = []
        script = [sys.executable, str(Path(__file__).with_name("peer.py"))]
        for name in names:
            command = [*script, name, options.device, *arguments]
            peers.append(Contender(PEERS[name].label, command, options.timeout, stack))
            if not options.start_together:
                peers[-1].await_loss()
        for name, peer in zip(names, peers):
            if options.start_together:
                peer.await_loss()
            check(ours, peer, folder, name, settings.tolerance)

        contenders = [ours, *peers]
        is_short = options.device == "cuda" or settings.is_beyond_boxes
        for _ in range(options.rounds):
            for contender in contenders:
                contender.take_turn(options.steps or (50 if is_short else 5))
        report(ours, peers)
        for contender in contenders:  # so that they all shut down at once
            contender.dismiss()
    return not any(contender.failure for contender in contenders)


def installed(framework: str) -> str:
    try:
        return f"{framework} {version(framework)}"
    except PackageNotFoundError:
        return f"no {framework}"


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
    parser.add_argument(
        "--steps", type=count, help="timed steps in a turn: 5, or 50 if they are short"
    )
    parser.add_argument(
        "--timeout", type=count, default=900, help="seconds allowed for a start or a turn"
    )
    parser.add_argument(
        "--start-together",
        action="store_true",
        help="let the peers load and compile at once; on a GPU this may disturb their autotuning",
    )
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
    versions = ", ".join(map(installed, frameworks))
    print(f"One loss and gradient on {options.device}, {options.threads} threads; {versions}")
    finished = [compare(case, names, options) for case in options.case or CASES]
    sys.exit(0 if all(finished) else 1)


if __name__ == "__main__":
    main()
