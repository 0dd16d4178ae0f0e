"""The whole job on a small corpus: add noise, prepare, train with and without the agent, and show the difference."""

from collections.abc import Iterator
from pathlib import Path

from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.formats.lines import read_lines
from data_prep.made.corpus import NOTE, write_made_corpus
from data_prep.made.multi30k import BASE_URL, write_multi30k_corpus
from data_prep.options import PrepareOptions, SubwordOptions
from data_prep.pipeline.summary import summarise
from data_prep.prepare import prepare
from nmt_curriculum.options import Setup
from nmt_curriculum.reports.comparison import views as comparison_views
from nmt_curriculum.reports.comparison.options import CompareOptions
from nmt_curriculum.reports.comparison.study import compare, run_directory
from nmt_curriculum.reports.inspection import views as inspection_views
from nmt_curriculum.reports.inspection.findings import inspect_run

POLICIES, SEED, EXAMPLES = ("uniform", "dqn"), 1, 4
# (vocabulary, updates, tokens a batch)
SIZES = {"generated": (600, 400, 768), "multi30k": (2000, 3000, 1024)}


def _examples(corpus: Corpus, runs: dict[str, Path]) -> str:
    columns = {"source": corpus.raw("test", "source") or [], "reference": corpus.raw("test", "target") or []}
    columns |= {policy: list(read_lines(run / "test.hyp")) for policy, run in runs.items()}
    blocks = ["\n".join(f"  {name:<10}{lines[row]}" for name, lines in columns.items()) for row in range(EXAMPLES)]
    return "The first test sentences:\n\n" + "\n\n".join(blocks)


def demo(
    out: Path, corpus_name: str = "generated", max_update: int | None = None, mirror: str | None = None
) -> Iterator[str]:
    """Yields each part of the report as soon as it is ready. Work that ``out`` already holds is not repeated."""
    vocabulary, updates, tokens = SIZES[corpus_name]
    setup = Setup.of(arch="transformer_micro", max_update=max_update or updates, max_tokens=tokens)
    out = out / corpus_name
    text = out / "text"
    if not (text / NOTE).exists():
        if corpus_name == "multi30k":
            write_multi30k_corpus(text, base_url=mirror or BASE_URL)
        else:
            write_made_corpus(text)
    yield next(read_lines(text / NOTE))

    corpus = prepare(
        PrepareOptions(
            source_lang="de",
            target_lang="en",
            trainpref=(text / "train",),
            trustedpref=(text / "trusted",),
            validpref=(text / "valid",),
            testpref=text / "test",
            destdir=out / "data",
            subwords=SubwordOptions(vocab_size=vocabulary),
        )
    )
    yield summarise(corpus)

    study = out / "comparison"
    comparison = compare(CompareOptions(data=corpus.path, out=study, policies=POLICIES, seeds=(SEED,), setup=setup))
    yield comparison_views.terminal_summary(comparison)
    if comparison["failures"]:
        raise InputError("A run failed. The same command tries it again.")
    runs = {policy: run_directory(study, policy, SEED) for policy in POLICIES}
    found = inspect_run(runs["dqn"])
    yield inspection_views.terminal_summary(found)
    yield _examples(corpus, runs)
    yield f"Reports: {study / comparison_views.PAGE} and {inspection_views.write_inspection(found, runs['dqn'])}"
