"""Error against training time on Burgers' equation: each of pinnjet's optimisers, and DeepXDE.

The runs follow one another, so that each has the machine to itself. A run whose file is already in
the output folder is not repeated. The result is a table, and race.png by way of gnuplot.
"""

import argparse
import csv
import json
import subprocess
import sys
from pathlib import Path

Curve = list[tuple[float, float]]

OPTIMIZERS = {
    "adam": "Adam",
    "lbfgs": "L-BFGS",
    "bfgs": "BFGS",
    "ssbfgs": "self-scaled BFGS",
    "ssbroyden": "self-scaled Broyden",
    "lm": "Levenberg-Marquardt",
}
PEER = "DeepXDE: Adam, then L-BFGS"


def run_pinnjet(program: Path, optimizer: str, folder: Path, options: list[str]) -> Curve:
    if not (folder / "curves.gp").exists():
        command = [str(program), "--protocol", "best", "--optimizer", optimizer]
        subprocess.run([*command, "--out", str(folder), *options], check=True)
    history = json.loads((folder / "tanh-0-history.json").read_text())
    return list(zip(history["seconds"], history["rel_l2"]))


def run_deepxde(path: Path, options: list[str]) -> Curve:
    if not path.exists():
        unfinished = path.with_suffix(".part")
        script = Path(__file__).with_name("deepxde_burgers.py")
        subprocess.run([sys.executable, script, "--out", unfinished, *options], check=True)
        unfinished.rename(path)
    with path.open(newline="") as file:
        return [(float(row["seconds"]), float(row["rel_l2"])) for row in csv.DictReader(file)]


def time_to_stay_within(curve: Curve, error: float) -> float | None:
    """The first record from which on the error is never larger."""
    since = None
    for seconds, found in reversed(curve):
        if found > error:
            break
        since = seconds
    return since


def print_table(curves: dict[str, Curve]) -> None:
    """Compares when DeepXDE first reaches its last and its least error with when the others do."""
    peer = curves[PEER]
    goals = [peer[-1][1], min(error for _, error in peer)]
    peer_times = [next(seconds for seconds, error in peer if error <= goal) for goal in goals]
    headings = "".join(f"{f's to {goal:.1e}':>15}{'sooner':>9}" for goal in goals)
    print(f"\n{'':28}{'seconds':>9}{'rel_l2':>11}{headings}")
    for name, curve in curves.items():
        line = f"{name:28}{curve[-1][0]:9.1f}{curve[-1][1]:11.2e}"
        for goal, peer_time in zip(goals, peer_times):
            since = peer_time if name == PEER else time_to_stay_within(curve, goal)
            line += f"{since:15.2f}{peer_time / since:8.1f}x" if since else " " * 24
        print(line.rstrip())


def draw(curves: dict[str, Curve], folder: Path) -> None:
    blocks = ["\n".join(f"{s},{e}" for s, e in curve if s > 0) for curve in curves.values()]
    (folder / "race.csv").write_text("\n\n\n".join(blocks) + "\n")
    plots = [
        f"'race.csv' index {k} with lines lw 2 {'lc black dt 2' if name == PEER else ''} t '{name}'"
        for k, name in enumerate(curves)
    ]
    script = [
        "set terminal pngcairo size 900,520 font ',11'",
        "set output 'race.png'",
        "set datafile separator ','",
        "set logscale xy; set format y '10^{%T}'; set xrange [0.1:*]",
        "set key bottom left Left reverse; set grid lc '#dddddd'",
        "set xlabel 'seconds of training'; set ylabel 'relative L2 error'",
        "plot " + ", ".join(plots),
    ]
    (folder / "race.gp").write_text("\n".join(script) + "\n")
    subprocess.run(["gnuplot", "race.gp"], cwd=folder, check=True)
    print(f"\npicture: {folder / 'race.png'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("burgers", type=Path, help="the burgers example")
    parser.add_argument("--out", type=Path, default=Path("results/race"))
    parser.add_argument("--seconds", default="60", help="for each of pinnjet's optimisers")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--reference", help="Raissi's burgers_shock.mat, in place of Cole-Hopf")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    shared = ["--threads", args.threads]
    if args.reference:
        shared += ["--reference", args.reference]
    curves = {PEER: run_deepxde(args.out / "deepxde.csv", shared)}
    for optimizer, name in OPTIMIZERS.items():
        options = [*shared, "--seconds", args.seconds]
        curves[name] = run_pinnjet(args.burgers.resolve(), optimizer, args.out / optimizer, options)
    print_table(curves)
    draw(curves, args.out)


if __name__ == "__main__":
    main()
