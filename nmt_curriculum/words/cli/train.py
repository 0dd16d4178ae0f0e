"""``words train``"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.checks import Positive, Seed
from data_prep.runtime.workers import available_cores
from nmt_curriculum.words.cli import require_extra
from nmt_curriculum.words.options import CorpusOptions, FeatureOptions, VectorOptions


@dataclass(frozen=True)
class Options:
    corpus: Annotated[Path, "text with a paragraph on each line, or JSONL"]
    weights: Annotated[Path, "a file from the weights folder of a search"]
    out: Annotated[Path, "the vectors, in word2vec's text format; binary if named .bin, compressed if named .gz"]
    seed: Annotated[Seed, "seed of the first vectors and of the sampling"] = 1
    workers: Annotated[Positive | None, "processes for the features (default: one per core)"] = None
    features: FeatureOptions = field(default_factory=FeatureOptions)
    text: CorpusOptions = field(default_factory=CorpusOptions)
    vectors: VectorOptions = field(default_factory=VectorOptions)


def run(options: Options) -> None:
    require_extra()
    from nmt_curriculum.words.corpus import load_corpus
    from nmt_curriculum.words.features import check_lexicons, compute_features
    from nmt_curriculum.words.orders import Order, SavedWeights
    from nmt_curriculum.words.vectors import write_vectors_once

    workers = options.workers or available_cores()
    saved = SavedWeights.load(options.weights)
    if options.features.probabilities not in (FeatureOptions.probabilities, saved.probabilities):
        raise InputError(f"{options.weights} was found with --probabilities {saved.probabilities}. Leave the flag out.")
    feature_options = replace(options.features, probabilities=saved.probabilities)
    check_lexicons(feature_options, needed=saved.weights)
    corpus = load_corpus(options.corpus, options.text, workers)
    features = compute_features(corpus, feature_options, saved.weights, options.text.encoding, workers)
    order = Order("weights", saved.weights).paragraphs(features)
    write_vectors_once(options.out, corpus, order, options.vectors, options.seed)
    print(f"{len(corpus.words):,} vectors of {options.vectors.dimensions} dimensions: {options.out}")
