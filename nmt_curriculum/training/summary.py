"""Scores a finished run's best model."""

import logging
from typing import Any

import numpy as np

from agents.dqn.agent import DQN
from data_prep.runtime.atomic import write_json, write_text
from nmt_curriculum.hardware import ranks
from nmt_curriculum.learners.files.checkpoint import load_checkpoint
from nmt_curriculum.options.validation import SCORES
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.agent_file import save_agent
from nmt_curriculum.runs.history import validation_records
from nmt_curriculum.training.forgetting import forgetting
from nmt_curriculum.training.loop import Run
from nmt_curriculum.training.validation import Measures, combined, scored_splits, subsets, translate_and_score

logger = logging.getLogger(__name__)

START = ("valid_nll", "valid_bleu", "valid_chrf")  # what is reported of a model before it is fine-tuned
ENDINGS = {
    "max_update": "its budget of updates is spent",
    "max_minutes": "the time of --max-minutes is used",
    "patience": "--patience ran out: that many validations in a row brought no gain",
    "stop_min_lr": "the learning rate is down to --stop-min-lr",
}


def _log_scores(run: Run, scores: dict[str, Measures]) -> None:
    """The best model's scores join its validation in the log, unless that measured them itself."""
    records = rundir.read_log(run.directory)
    for one in validation_records(records):
        if one["valid_update"] == run.standing.best_update and "valid_bleu" not in one:
            own = one.get("valid_sets") or {"valid": {"nll": one["valid_nll"]}}
            sets = {name: {**own[name], **{key: scores[name][key] for key in SCORES}} for name in subsets(run.env)}
            one.update(combined(sets, subsets(run.env)))
    rundir.write_log(run.directory, records)


def summarise(run: Run) -> dict[str, Any]:
    env, standing = run.env, run.standing
    logger.info("Training ended at update %d: %s.", env.tally.updates, ENDINGS[run.ended_by])
    best = load_checkpoint(run.directory / rundir.BEST)["weights"] if run.writes else env.learner.weights()
    env.learner.load_weights(ranks.broadcast(best))
    scores = {}
    for name in scored_splits(env):
        lines, scores[name] = translate_and_score(env, name)
        if run.writes:
            write_text(run.directory / f"{name}.hyp", "".join(f"{line}\n" for line in lines))
    weights = subsets(env)
    nlls = env.signals.valid_nlls() if len(weights) > 1 else dict.fromkeys(weights, standing.best_nll)
    summary = {
        "updates": env.tally.updates,
        "ended_by": run.ended_by,
        "seconds": standing.seconds,
        "target_tokens": env.tally.target_tokens,
        "bin_shares": (np.array(env.tally.sentences) / sum(env.tally.sentences)).tolist(),
        "best_update": standing.best_update,
        **{f"start_{key}": value for key, value in standing.before_training.items() if key in START},
        **combined({name: {"nll": nlls[name], **scores[name]} for name in weights}, weights),
        **{f"test_{key}": value for key, value in scores.get("test", {}).items()},
    }
    summary |= forgetting(env)
    summary["wall_seconds"] = run.clock.seconds()
    if run.writes:
        _log_scores(run, scores)
        if isinstance(run.policy, DQN):
            save_agent(run.directory / rundir.AGENT, run.policy.saved())
        write_json(run.directory / rundir.SUMMARY, summary)
    return summary
