import os
import sys

from nmt_curriculum.options import TrainOptions

Options = TrainOptions


def run(options: Options) -> None:
    from nmt_curriculum.cli.launch import launch_on_every_gpu
    from nmt_curriculum.training import train

    if launch_on_every_gpu(run, options):
        return
    summary = train(options)
    if os.environ.get("RANK", "0") == "0":
        scores = [
            f"{name} BLEU {summary[f'{name}_bleu']:.2f}, chrF {summary[f'{name}_chrf']:.2f}"
            for name in ("valid", "test")
            if f"{name}_bleu" in summary
        ]
        best = f"best model at update {summary['best_update']}: valid_nll {summary['valid_nll']:.4f} nats"
        out = sys.stderr if options.setup.output.log_format == "json" else sys.stdout
        print(" | ".join([f"done training in {summary['seconds']:.1f} seconds", best, *scores]), file=out)
