"""Corpora in which each word tells which document it is from."""

import numpy as np

from sb.trainers.data.corpus.passages import open_sample
from sb.trainers.data.corpus.sample import draw_sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources
from sb.trainers.messages import finish


def numbered(numbers):
    """For the `counting` tokenizer: 36 tokens each, in four sentences."""
    return [" ".join([" ".join([f"d{number}"] * 8) + "."] * 4) for number in numbers]


def prepared(corpus, tokenizer, cache, wanted=10**12):
    shards = ShardCache(cache, tokenizer)
    return open_sample(shards, finish(draw_sample(shards, corpus_sources(str(corpus)), wanted)))


def stream(text):
    return np.concatenate([passage.tokens[passage.start : passage.stop] for passage in text]).tolist()
