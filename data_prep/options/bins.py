"""The options of cutting a corpus into bins."""

from dataclasses import dataclass
from typing import Annotated

from data_prep.errors import InputError
from data_prep.runtime.checks import Checked, Positive


@dataclass(frozen=True, kw_only=True)
class BinOptions(Checked):
    bins: Annotated[Positive | None, "this many bins of equal size, by noise (default: 6, by utility)"] = None
    cuts: Annotated[tuple[float, ...], "cut at these scores; outside scores keep their own scale"] = ()
    cut_shares: Annotated[tuple[float, ...], "cut after these shares of the corpus, as in 0.1 0.3 0.6"] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, (self.bins, self.cuts, self.cut_shares))) > 1:
            raise InputError("Give only one of --bins, --cuts and --cut-shares.")
        if not all(0 < share < 1 for share in self.cut_shares):
            raise InputError("--cut-shares must lie between 0 and 1, as in 0.1 0.3 0.6.")
