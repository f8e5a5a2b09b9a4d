"""Random streams that depend on the job's seed and on what they are for, never on who runs them."""

import hashlib
import json

import numpy as np


def stream(seed: int, *key: str) -> np.random.Generator:
    digest = hashlib.sha256(json.dumps([seed, *key]).encode()).digest()
    return np.random.default_rng(np.frombuffer(digest, dtype="<u4"))
