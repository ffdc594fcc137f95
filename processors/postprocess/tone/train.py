"""Trains `head.json`, and measures it on sets that it was not trained on.

    python -m toecrawl.processors.postprocess.tone.train A.jsonl B.jsonl --test C.jsonl [--write]

Each file has JSON lines of `text` and `negative`. docs/tone.md names the sets that the shipped head was trained on.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from toecrawl.processors.postprocess.tone.model import HEAD, PROBE, Embedder

_INVERSE_REGULARISATION = 0.3
"""The best when one English set is trained on and the other is tested."""
Labelled = tuple[NDArray[Any], NDArray[Any]]


def _read(path: Path, embedder: Embedder) -> Labelled:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    return embedder.embed([row["text"] for row in rows]), np.array([row["negative"] for row in rows])


def _fit(sets: list[Labelled]) -> Any:
    embeddings, labels = (np.concatenate(column) for column in zip(*sets, strict=True))
    return LogisticRegression(C=_INVERSE_REGULARISATION, class_weight="balanced").fit(embeddings, labels)


def _measured(head: Any, tested: Labelled) -> str:
    embeddings, negative = tested
    scores = head.predict_proba(embeddings)[:, 1]
    shares = (
        f"from {least} it flags {np.mean(scores[negative] >= least):.0%} of the negative "
        f"and {np.mean(scores[~negative] >= least):.0%} of the others"
        for least in (0.5, 0.8)
    )
    return f"AUC {roc_auc_score(negative, scores):.2f}; " + "; ".join(shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+", help="the sets to train on")
    parser.add_argument("--test", type=Path, nargs="*", default=[], help="other sets, to measure on")
    parser.add_argument("--write", action="store_true", help=f"replace {HEAD.name}")
    arguments = parser.parse_args()
    embedder = Embedder()
    sets = {path: _read(path, embedder) for path in arguments.sets}
    for path, held_out in sets.items():
        if others := [labelled for other, labelled in sets.items() if other != path]:
            print(f"{path.stem}, trained on the rest: {_measured(_fit(others), held_out)}")
    head = _fit(list(sets.values()))
    for path in arguments.test:
        print(f"{path.stem}: {_measured(head, _read(path, embedder))}")
    if arguments.write:
        numbers = {"bias": head.intercept_[0], "weights": head.coef_[0], "probe": embedder.embed([PROBE])[0]}
        HEAD.write_text(
            json.dumps({name: value.astype(float).round(5).tolist() for name, value in numbers.items()}) + "\n"
        )


if __name__ == "__main__":
    main()
