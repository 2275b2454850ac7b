"""Usage: peer.py PEER DEVICE CASE FOLDER THREADS

One peer in a process of its own. It answers as pinnjet's step program does (see compare.py), but
reads the network and points from FOLDER, and writes its gradient there as PEER.npy.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

from problem import CASES, Step


def make_step(peer: str, device: str, case: str, folder: Path, threads: int) -> Step:
    framework, method = peer.split("-", 1)
    if framework == "torch":
        import torch_peers

        return torch_peers.make_step(method, CASES[case], folder, threads, device)
    import jax_peers

    return jax_peers.make_step(method, CASES[case], folder, device)


def milliseconds(step: Step) -> float:
    start = time.perf_counter()
    step()
    return 1e3 * (time.perf_counter() - start)


def main(peer: str, device: str, case: str, folder: str, threads: str) -> None:
    # Whatever a framework prints goes to standard error, not among the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    step = make_step(peer, device, case, Path(folder), int(threads))
    loss, gradient = step()
    np.save(Path(folder) / f"{peer}.npy", np.concatenate([a.flatten().tolist() for a in gradient]))
    del gradient
    print(float(loss), file=answers)
    for line in sys.stdin:
        print(*(milliseconds(step) for _ in range(int(line))), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
