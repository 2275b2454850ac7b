"""Runs the Python of docs/checkpoints.md on the exports that model_test.cpp wrote.

Usage: recipes.py FOLDER COUNT numpy|torch. The status is 77 if that package is missing.
"""

import importlib.util
import json
import re
import sys
from pathlib import Path
from typing import Any

MANUAL = (Path(__file__).parents[2] / "docs/checkpoints.md").read_text(encoding="utf-8")


def recipes(package: str) -> dict[str, Any]:
    """What the manual's blocks under "Plain exports" define."""
    section = MANUAL.split("\n## Plain exports\n")[1].split("\n## ")[0]
    names: dict[str, Any] = {}
    for block in re.findall(r"```python\n(.*?)```", section, re.DOTALL):
        if package == "torch" or "import torch" not in block:
            exec(block, names)
    return names


def metadata(path: Path) -> dict[str, str]:
    raw = path.read_bytes()
    return dict(json.loads(raw[8 : 8 + int.from_bytes(raw[:8], "little")])["__metadata__"])


def activation(name: str, np: Any) -> Any:
    """The formula that the manual's table gives for this name."""
    kind, _, setting = name.rstrip(")").replace("^", "^P=").partition("=")
    key = re.escape(kind) + ("=a\\)" if kind.startswith("leaky") else "")
    formula = re.findall(rf"^\| `{key}` \| `(.*?)`", MANUAL, re.MULTILINE)[0]
    number = float(setting or 0)
    return eval(f"lambda z: {formula}", {"np": np, "a": number, "P": number})


def main(folder: Path, count: int, package: str) -> int:
    if not all(importlib.util.find_spec(name) for name in ("numpy", package)):
        return 77
    manual = recipes(package)
    np, errors = manual["np"], []
    for case in range(count):
        path = folder / f"{case}.plain"
        notes, tensors = metadata(path), manual["read"](path)
        expected = manual["read"](path.with_suffix(".expected"))
        x, u = expected["points"].T.copy(), expected["values"].T
        if package == "torch":
            if notes.get("activation") != "tanh":
                continue
            found = manual["sequential"](tensors)(manual["torch"].from_numpy(x)).detach().numpy()
        elif "pinnjet_factors" in notes:
            found = manual["factors"](tensors, x, int(notes["outputs"]))
        elif "pinnjet_boxes" in notes:
            found = np.array(
                [[manual["boxes"](tensors, p, j) for j in range(u.shape[1])] for p in x]
            )
        else:
            found = manual["layers"](tensors, x, activation(notes["activation"], np))
        alike = np.array_equal(np.isnan(found), np.isnan(u))
        errors.append(np.nanmax(np.abs(found - u)) / np.nanmax(np.abs(u)) if alike else 1)
    print(f"{package}: relative errors", *(f"{error:.0e}" for error in errors))
    return 0 if errors and all(error < 1e-12 for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
