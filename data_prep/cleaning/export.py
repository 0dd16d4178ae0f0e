"""``export DATA --to text``: the pairs on each side of a cut, in input order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from data_prep.cleaning.cut import FIRST_REJECTED, VERDICTS, Cut
from data_prep.cleaning.rows import Row, stored_rows
from data_prep.cleaning.writers import WRITERS, Noted, Shape, write_aligned
from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.formats.files import format_of, uncompressed
from data_prep.pipeline.dropping import describe_dropped
from data_prep.runtime.outputs import check_outputs, output_path
from data_prep.store.reasons import KEPT

NOTES = ("reject_reason", "reject_score")


@dataclass(frozen=True)
class Cleaned:
    kept: int
    rejected: dict[str, int]  # by the cut
    dropped: dict[str, int]  # by `prepare`
    paths: list[Path]
    reject_paths: list[Path]

    def __str__(self) -> str:
        rejected, dropped = sum(self.rejected.values()), sum(self.dropped.values())
        read = self.kept + rejected + dropped
        lines = [
            f"Wrote {self.kept:,} pairs to {' and '.join(map(str, self.paths))}",
            f"{read:,} read = {self.kept:,} kept + {rejected:,} rejected + {dropped:,} dropped",
            f"Rejected: {describe_dropped(self.rejected)}",
            f"Dropped: {describe_dropped(self.dropped)}",
        ]
        if self.reject_paths:
            lines.append(
                f"Wrote those {rejected + dropped:,}, with reasons, to {', '.join(map(str, self.reject_paths))}"
            )
        return "\n".join(lines)


def _destinations(out: Path, flag: str, suffixes: tuple[str, ...]) -> list[Path]:
    kind, plain = format_of(out), uncompressed(out)
    if (kind and kind not in WRITERS) or out.is_dir() or plain.suffix == ".json" or (kind == "xlsx" and plain != out):
        raise InputError(
            f"{flag} {out}: give a prefix P for P.{suffixes[0]} and P.{suffixes[1]}, or a file that ends in one of "
            f".{', .'.join(WRITERS)}."
        )
    return [out] if kind else [Path(f"{plain}.{suffix}{out.suffix * (plain != out)}") for suffix in suffixes]


def _write_rows(out: Path, paths: list[Path], rows: Noted, shape: Shape) -> None:
    if kind := format_of(out):
        WRITERS[kind](paths[0], rows, shape)
    else:
        write_aligned(paths, rows, shape)


def write_pairs(out: Path, pairs: Iterable[tuple[str, str]], languages: tuple[str, str]) -> list[Path]:
    """Pairs that came from no file, in the format that ``out`` names."""
    paths = _destinations(out, "--out", languages)
    with ExitStack() as stack:
        scratches = [stack.enter_context(output_path(path)) for path in paths]
        _write_rows(out, scratches, ((Row(*pair, "", {}), ()) for pair in pairs), Shape(languages, [{}], (), list))
    return paths


def _write(corpus: Corpus, out: Path, paths: list[Path], rows: np.ndarray, verdicts: np.ndarray | None) -> None:
    """With ``verdicts``, each pair gets its reason and its score, on the scale that the user knows."""
    layouts = [file.layout for file in corpus.inputs if not file.whole]
    scores = corpus.input_scores() * (-1 if corpus.manifest["negated"] else 1)

    def others() -> list[str]:
        if all(layout.get("format", "moses") in ("moses", "zip") for layout in layouts):
            return []
        return list(dict.fromkeys(name for row in stored_rows(corpus, rows) for name in row.others()))

    def noted() -> Iterator[tuple[Row, tuple[str, ...]]]:
        progress = tqdm(stored_rows(corpus, rows), total=len(rows), unit=" pairs", leave=False, disable=None)
        for number, row in zip(rows, progress, strict=True):
            if verdicts is None:
                yield row, ()
            else:
                yield row, (VERDICTS[verdicts[number]], "" if np.isnan(scores[number]) else f"{scores[number]:.6g}")

    _write_rows(out, paths, noted(), Shape(corpus.languages, layouts, () if verdicts is None else NOTES, others))


def export_text(data: Path, out: Path, cut: Cut = Cut(), rejects: Path | None = None) -> Cleaned:  # noqa: B008
    """``rejects`` gets every input pair that ``out`` does not. Each name's suffixes tell its format."""
    corpus = Corpus.open(data)
    paths = _destinations(out, "--out", corpus.languages)
    reject_paths = _destinations(rejects, "--rejects", (*corpus.languages, "reasons")) if rejects else []
    if {path.resolve() for path in paths} & {path.resolve() for path in reject_paths}:
        raise InputError("--out and --rejects name the same file. Give each its own.")
    check_outputs(*paths, *reject_paths)
    verdicts = cut.verdicts(corpus)
    counts = Counter(dict(enumerate(np.bincount(verdicts).tolist())))
    if not counts[KEPT]:
        raise InputError(f"No pair is within that cut. `nmt-curriculum inspect {data}` shows what each cut keeps.")
    with ExitStack() as stack:
        scratches = [stack.enter_context(output_path(path)) for path in (*paths, *reject_paths)]
        _write(corpus, out, scratches[: len(paths)], np.flatnonzero(verdicts == KEPT), None)
        if rejects:
            _write(corpus, rejects, scratches[len(paths) :], np.flatnonzero(verdicts != KEPT), verdicts)
    gone = [(code, count) for code, count in counts.most_common() if count and code != KEPT]
    rejected = {VERDICTS[code]: count for code, count in gone if code >= FIRST_REJECTED}
    dropped = {VERDICTS[code]: count for code, count in gone if code < FIRST_REJECTED}
    return Cleaned(counts[KEPT], rejected, dropped, paths, reject_paths)
