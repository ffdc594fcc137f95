"""The built-in classifier: a logistic head on the embeddings of a multilingual sentence model."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toecrawl.engine.errors import CrawlError

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
HEAD = Path(__file__).with_name("head.json")
PROBE = "The parcel came on Tuesday."
"""The head holds this sentence's embedding, since its weights mean nothing on any other model."""
_FILES = ["modules.json", "config.json", "sentence_bert_config.json", "1_Pooling/config.json", "model.safetensors"]
_FILES += ["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
"""Without the weights in other formats, which are gigabytes."""
_LEAST_LIKENESS = 0.99
_ADVICE = f"On a machine that is online, run: hf download {MODEL} --local-dir FOLDER. Then set tone: {{model: FOLDER}}"


class Embedder:
    """The sentence model, from a folder, from the hub's cache, or else from the hub."""

    def __init__(self, folder: Path | None = None) -> None:
        import torch
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        torch.set_num_threads(1)  # the other cores are the crawl's
        try:
            self._model = SentenceTransformer(str(folder or _downloaded()), device="cpu", local_files_only=True)
        except Exception as error:  # each of the libraries has errors of its own
            cause = str(error).strip().partition("\n")[0][:200]
            raise CrawlError(
                f"the model for tone cannot be had from {folder or 'the hub'} ({cause}). {_ADVICE}"
            ) from error

    def embed(self, texts: list[str]) -> NDArray[Any]:
        return np.asarray(self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False))


def _downloaded() -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = [try_to_load_from_cache(MODEL, name) for name in _FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(cached[0]).parent
    return Path(snapshot_download(MODEL, allow_patterns=_FILES))


class ModelClassifier:
    def __init__(self, folder: Path | None) -> None:
        head = json.loads(HEAD.read_bytes())
        self._weights, self._bias = np.array(head["weights"]), head["bias"]
        self._embedder = Embedder(folder)
        probe = self._embedder.embed([PROBE])[0]
        if probe.shape != self._weights.shape or probe @ head["probe"] < _LEAST_LIKENESS:
            raise CrawlError(f"{folder or 'the hub'} has another model than {MODEL}; for your own, use tone.classifier")

    def __call__(self, passages: list[str]) -> list[float]:
        logits = self._embedder.embed(passages) @ self._weights + self._bias
        return [float(score) for score in 1 / (1 + np.exp(-logits))]
