"""The options of the ``words`` commands and of their Python functions. Importing this is cheap."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

from annotated_types import Ge

from data_prep.runtime.checks import DISTINCT, Amount, Checked, Positive, Seed

Group = Literal["diversity", "simplicity", "prototypicality"]
GROUPS: tuple[Group, ...] = get_args(Group)
SYNTAX = ("sentence_length", "verb_ratio", "noun_ratio", "tree_depth", "noun_phrases", "verb_phrases", "prep_phrases")
DEFAULT_SPACY_MODEL = "en_core_web_sm"


@dataclass(frozen=True)
class CorpusOptions(Checked):
    cache_dir: Annotated[Path, "where tokens and features are kept between runs"] = Path("words-cache")
    encoding: Annotated[str, "encoding of the corpus, lexicons and task files"] = "utf-8"
    spacy_model: Annotated[str, "spaCy pipeline that tokenises and parses; a language such as 'en' only tokenises"] = (
        DEFAULT_SPACY_MODEL
    )
    min_count: Annotated[Positive, "words seen less often than this become UNK"] = 10


@dataclass(frozen=True)
class FeatureOptions(Checked):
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
class VectorOptions(Checked):
    """CBOW with negative sampling. The defaults are those of the word2vec program, but for the paper's one pass."""

    dimensions: Annotated[Positive, "size of a word vector"] = 100
    window: Annotated[Positive, "most context words on each side"] = 5
    negative: Annotated[Positive, "negative samples for each word"] = 5
    sample: Annotated[Amount, "threshold for dropping frequent words; 0 keeps all"] = 1e-3
    alpha: Annotated[float, "first learning rate, which falls linearly with the words read", Ge(1e-4)] = 0.05
    passes: Annotated[Positive, "passes over the corpus, each in the same order"] = 1


@dataclass(frozen=True)
class NetworkOptions(Checked):
    """The size and budget of the taggers and the parser."""

    hidden_size: Annotated[Positive, "LSTM units in each direction"] = 64
    epochs: Annotated[Positive | None, "passes over a task's data (default: 3 for NER and parsing, 1 for POS)"] = None
    max_sentences: Annotated[Positive | None, "train the taggers and the parser on a fixed sample of this size"] = None


@dataclass(frozen=True)
class TaskOptions(Checked):
    """Each built-in task takes its train, dev and test files, or one file to be split by document."""

    sentiment: Annotated[tuple[Path, ...], "TSV of label and text: TRAIN DEV TEST, or one file to split"] = ()
    ner: Annotated[tuple[Path, ...], "CoNLL with the entity tag last: TRAIN DEV TEST, or one file to split"] = ()
    pos: Annotated[tuple[Path, ...], "CoNLL-U, or CoNLL with the tag second: TRAIN DEV TEST, or one file"] = ()
    parsing: Annotated[tuple[Path, ...], "CoNLL-U or CoNLL-X: TRAIN DEV TEST, or one file to split"] = ()
    own_task: Annotated[tuple[str, ...], "your own task, as FILE.py:FUNCTION or MODULE:FUNCTION"] = ()
    network: NetworkOptions = NetworkOptions()


@dataclass(frozen=True)
class SearchOptions(Checked):
    groups: Annotated[tuple[Group, ...], "feature groups, each searched alone", DISTINCT] = GROUPS
    trials: Annotated[Positive, "trials for each task and group, and the number of shuffles"] = 10
    random_trials: Annotated[Positive, "how many of the first trials are random"] = 5
    search_seed: Annotated[Seed, "seed of the proposals, the shuffles and every trial's training"] = 0
    seeds: Annotated[tuple[Seed, ...], "the chosen orders are trained and tested with each", DISTINCT] = (1, 2, 3)
    tune_vectors: Annotated[bool, "also test the chosen orders with vectors that the task may update"] = False
