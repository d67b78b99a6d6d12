"""A stand-in for the embedding model, for tests of all that surrounds it."""

import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from playbooks.adapters.embeddings import LocalEmbedder


class WordModel:
    """Texts are near if they share words. Numbers are ignored, which makes for many ties."""

    def __init__(self):
        self.texts = []
        self.model = SimpleNamespace(tokenizer=Tokenizer(WordLevel({"[UNK]": 0}, "[UNK]")))

    def embed(self, texts, **options):
        for text in texts:
            self.texts.append(text)
            vector = np.zeros(256)
            for word in text.lower().strip(".?").split():
                vector[zlib.crc32(word.encode()) % 256] += word.isalpha()
            yield vector  # of any length, as some real models give it


@pytest.fixture
def word_model(request, settings, monkeypatch):
    """Its name keeps it apart from the real model, and from other tests' stand-ins."""
    model = WordModel()
    settings.EMBEDDING_MODEL = request.node.nodeid
    monkeypatch.setattr(LocalEmbedder, "_load", lambda self, download: model)
    return model
