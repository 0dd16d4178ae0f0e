"""Scores a finished run's best model."""

from typing import Any

import numpy as np

from agents.dqn.agent import DQN
from data_prep.runtime.atomic import write_json, write_text
from nmt_curriculum.evaluation import score, split_text, translate_split
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.agent_file import save_agent
from nmt_curriculum.training.loop import Run


def summarise(run: Run) -> dict[str, Any]:
    env, standing, post_process = run.env, run.standing, run.env.setup.remove_bpe
    summary = {
        "updates": env.tally.updates,
        "seconds": standing.seconds,
        "target_tokens": env.tally.target_tokens,
        "bin_shares": (np.array(env.tally.sentences) / sum(env.tally.sentences)).tolist(),
        "valid_nll": standing.best_nll,
        "best_update": standing.best_update,
    }
    best = load_checkpoint(run.directory / rundir.BEST)["weights"] if run.writes else env.learner.weights()
    env.learner.load_weights(ranks.broadcast(best))
    for name in filter(env.corpus.has_split, ("valid", "test")):
        lines = translate_split(env.learner, env.corpus, name, env.setup.batches.max_source_positions, post_process)
        scores = score(lines, split_text(env.corpus, name, "target", post_process), env.corpus.target_lang)
        summary.update({f"{name}_{key}": value for key, value in scores.items()})
        if run.writes:
            write_text(run.directory / f"{name}.hyp", "".join(f"{line}\n" for line in lines))
    if run.writes:
        if isinstance(run.policy, DQN):
            save_agent(run.directory / rundir.AGENT, run.policy.saved())
        write_json(run.directory / rundir.SUMMARY, summary)
    return summary
