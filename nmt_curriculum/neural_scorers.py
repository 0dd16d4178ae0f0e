"""The noise scorers that train translation models, for ``fit_scorer``'s ``extra``. PyTorch loads only on use."""

from data_prep.scoring.base import Fitter, imported_on_use

NEURAL_FITTERS: dict[str, Fitter] = {
    "contrastive": imported_on_use("nmt_curriculum.model_scores", "fit_contrastive"),
    "dual-xent": imported_on_use("nmt_curriculum.model_scores", "fit_dual_cross_entropy"),
}
