"""The options of the ``words`` commands and of their Python functions. Importing this is cheap."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

from data_prep.errors import InputError

Group = Literal["diversity", "simplicity", "prototypicality"]
GROUPS: tuple[Group, ...] = get_args(Group)
DEFAULT_SPACY_MODEL = "en_core_web_sm"


def _at_least(options: object, **minimums: float) -> None:
    for name, minimum in minimums.items():
        value = getattr(options, name)
        if value is not None and not value >= minimum:
            raise InputError(f"--{name.replace('_', '-')} must be at least {minimum}, not {value}.")


@dataclass(frozen=True)
class CorpusOptions:
    cache_dir: Annotated[Path, "where tokens and features are kept between runs"] = Path("words-cache")
    encoding: Annotated[str, "encoding of the corpus, lexicons and task files"] = "utf-8"
    spacy_model: Annotated[
        str, "spaCy pipeline that tokenises and parses; a language code such as 'en' only tokenises"
    ] = DEFAULT_SPACY_MODEL
    min_count: Annotated[int, "words seen less often than this become UNK"] = 10

    def __post_init__(self) -> None:
        _at_least(self, min_count=1)


@dataclass(frozen=True)
class FeatureOptions:
    aoa: Annotated[Path | None, "table of ages of acquisition and syllable counts (Kuperman et al. 2012)"] = None
    concreteness: Annotated[Path | None, "table of concreteness ratings (Brysbaert et al. 2014)"] = None
    imageability: Annotated[Path | None, "table of imageability ratings (MRC database)"] = None
    titles: Annotated[Path | None, "Wikipedia titles, one a line"] = None
    wordnet: Annotated[Path | None, "WordNet's index.sense, for both relative frequencies"] = None
    supersenses: Annotated[Path | None, "table of relative frequencies in supersenses, in place of --wordnet"] = None
    synsets: Annotated[Path | None, "table of relative frequencies in synsets, in place of --wordnet"] = None
    probabilities: Annotated[
        Literal["corpus", "paragraph"], "where the diversity features take a word's probability from"
    ] = "corpus"


@dataclass(frozen=True)
class VectorOptions:
    """CBOW with negative sampling. The defaults are those of the word2vec program, but for the paper's one pass."""

    dimensions: Annotated[int, "size of a word vector"] = 100
    window: Annotated[int, "most context words on each side"] = 5
    negative: Annotated[int, "negative samples for each word"] = 5
    sample: Annotated[float, "threshold for dropping frequent words; 0 keeps all"] = 1e-3
    alpha: Annotated[float, "first learning rate, which falls linearly with the words read"] = 0.05
    passes: Annotated[int, "passes over the corpus, each in the same order"] = 1

    def __post_init__(self) -> None:
        _at_least(self, dimensions=1, window=1, negative=1, sample=0, alpha=1e-4, passes=1)


@dataclass(frozen=True)
class NetworkOptions:
    """The size and budget of the taggers and the parser."""

    hidden_size: Annotated[int, "LSTM units in each direction"] = 64
    epochs: Annotated[int | None, "passes over a task's data (default: 3 for NER and parsing, 1 for POS)"] = None
    max_sentences: Annotated[int | None, "train the taggers and the parser on a fixed sample of this size"] = None

    def __post_init__(self) -> None:
        _at_least(self, hidden_size=1, epochs=1, max_sentences=1)


@dataclass(frozen=True)
class TaskOptions:
    """Each built-in task takes its train, dev and test files, or one file to be split by document."""

    sentiment: Annotated[tuple[Path, ...], "TSV of label and text: TRAIN DEV TEST, or one file to split"] = ()
    ner: Annotated[tuple[Path, ...], "CoNLL with the entity tag last: TRAIN DEV TEST, or one file to split"] = ()
    pos: Annotated[tuple[Path, ...], "CoNLL-U, or CoNLL with the tag second: TRAIN DEV TEST, or one file"] = ()
    parsing: Annotated[tuple[Path, ...], "CoNLL-U or CoNLL-X: TRAIN DEV TEST, or one file to split"] = ()
    own_task: Annotated[tuple[str, ...], "your own task, as FILE.py:FUNCTION or MODULE:FUNCTION"] = ()
    network: NetworkOptions = NetworkOptions()


@dataclass(frozen=True)
class SearchOptions:
    groups: Annotated[tuple[Group, ...], "feature groups, each searched alone"] = GROUPS
    trials: Annotated[int, "trials for each task and group, and the number of shuffles"] = 10
    random_trials: Annotated[int, "how many of the first trials are random"] = 5
    search_seed: Annotated[int, "seed of the proposals, the shuffles and every trial's training"] = 0
    seeds: Annotated[tuple[int, ...], "the chosen orders are trained again and tested with each of these"] = (1, 2, 3)
    tune_vectors: Annotated[bool, "also test the chosen orders with vectors that the task may update"] = False

    def __post_init__(self) -> None:
        _at_least(self, trials=1, random_trials=1, search_seed=0)
        for name, values in (("groups", self.groups), ("seeds", self.seeds)):
            if not values or len(set(values)) < len(values):
                raise InputError(f"--{name} needs one or more values, each once, not {list(values)}.")
        if unknown := set(self.groups) - set(GROUPS):
            raise InputError(f"--groups {min(unknown)} is unknown. Choose from {', '.join(GROUPS)}.")
        if not all(0 <= seed < 2**32 for seed in (self.search_seed, *self.seeds)):
            raise InputError("Seeds must be from 0 to 4294967295.")
