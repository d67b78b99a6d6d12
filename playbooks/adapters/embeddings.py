"""Sentence embeddings from a local ONNX model."""

import contextlib
import logging
import os
import threading
import warnings
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache
from django.conf import settings

from playbooks.adapters.lexical_vectors import lexical_vector
from playbooks.adapters.scripts import UnreadScripts
from playbooks.domain.caches import sized_cache
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.passages import passages
from playbooks.domain.vectors import Vector, stacked

if TYPE_CHECKING:
    from fastembed import TextEmbedding

logger = logging.getLogger(__name__)

MODEL_FILE = "onnx/model.onnx"
REMEMBERED_BYTES = 280_000_000  # as the cache counts: 50,000 English vectors, which take 75 MB
LONGEST_LEXICAL = 4000  # characters, about as a model's window bounds a text


class _Model:
    """Gives vectors of unit length, with a lexical part for text that the model cannot read."""

    def __init__(self, model: "TextEmbedding") -> None:
        self._model = model
        self._unread = UnreadScripts(model.model.tokenizer)  # type: ignore[attr-defined]

    def embed(self, texts: Sequence[str], batch_size: int) -> list[Vector]:
        parts = [self._unread.split(text) for text in texts]
        # Sorted by length, since a batch is padded to its longest text.
        readable = sorted({rest for rest, _ in parts}, key=lambda text: (len(text), text))
        found = dict(zip(readable, self._model.embed(readable, batch_size=batch_size), strict=True))
        vectors = []
        for text, (rest, share) in zip(texts, parts, strict=True):
            vector = found[rest] / (np.linalg.norm(found[rest]) or 1)  # not every model does
            if share:
                lexical = lexical_vector(text[:LONGEST_LEXICAL])
                vector = np.concatenate([(1 - share) ** 0.5 * vector, share**0.5 * lexical])
            vectors.append(vector.astype(np.float32))
        return vectors


class LocalEmbedder:
    """`name` is a Hugging Face repository or a folder. The model loads on first use."""

    def __init__(self, name: str, cache_dir: Path) -> None:
        self.name = name
        self._cache_dir = cache_dir
        self._model: _Model | None = None
        self._vectors: LRUCache[Hashable, Vector] = sized_cache(
            REMEMBERED_BYTES, lambda vector: vector.nbytes
        )
        self._lock = threading.Lock()

    def is_at_hand(self) -> bool:
        """Whether it can embed without a download, which a page must not wait for."""
        if self._model is None:
            with self._lock, contextlib.suppress(ModelUnavailable):
                self._model = self._model or _Model(self._load(download=False))
        return self._model is not None

    def embed_query(self, text: str) -> Vector:
        """A row for each passage. It may never come again, so it is neither kept nor queued."""
        if self._model is None:
            with self._lock:
                self._model = self._model or _Model(self._load(download=True))
        return stacked(self._model.embed(passages(text), batch_size=1))

    def embed(self, texts: Sequence[str]) -> Vector:
        return stacked(self.vectors(texts))

    def vectors(self, texts: Sequence[str]) -> list[Vector]:
        """Each at its own length."""
        with self._lock:
            found = {text: kept for text in texts if (kept := self._vectors.get(text)) is not None}
            if new := list(set(texts) - found.keys()):
                self._model = self._model or _Model(self._load(download=True))
                for text, vector in zip(new, self._model.embed(new, batch_size=32), strict=True):
                    found[text] = self._vectors[text] = vector
            return [found[text] for text in texts]

    def _load(self, *, download: bool) -> "TextEmbedding":
        # onnxruntime reads this as it is imported, and otherwise reports usage to its maker.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        # A worker would log each redraw of the download's bar as a warning.
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        warnings.filterwarnings("ignore", "Cannot enable progress bars")
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        folder = Path(self.name).expanduser()
        is_folder = folder.is_absolute() or folder.is_dir()
        try:
            known = {model["model"].lower() for model in TextEmbedding.list_supported_models()}
            if self.name.lower() not in known:
                TextEmbedding.add_custom_model(
                    model=self.name,
                    pooling=PoolingType.MEAN,
                    normalization=True,
                    sources=ModelSource(hf=self.name),
                    dim=384,  # only a description: the vectors are as long as the model makes them
                    model_file=MODEL_FILE,
                )
            return TextEmbedding(
                self.name,
                cache_dir=str(self._cache_dir),
                threads=settings.EMBEDDING_THREADS,
                local_files_only=not download,
                specific_model_path=str(folder) if is_folder else None,
            )
        except Exception as error:  # the hub, the tokenizer and onnxruntime share no base class
            if download:
                logger.warning("The embedding model %s did not load: %s", self.name, error)
            raise ModelUnavailable(
                f"The embedding model {self.name} could not be loaded. Let the server reach "
                "huggingface.co once, or set PLAYBOOK_DESK_EMBEDDING_MODEL to a folder that holds "
                f"the model's {MODEL_FILE} and its tokenizer files."
            ) from error


def embedder() -> LocalEmbedder:
    """This process's copy of the configured model."""
    return _embedder(settings.EMBEDDING_MODEL, settings.MODEL_CACHE)


_embedder = cache(LocalEmbedder)
