"""``train``: start or resume a run in its directory, and score its best model."""

import dataclasses
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from agents.dqn.agent import DQN
from agents.policy import Policy
from data_prep.corpus import Corpus
from data_prep.errors import InputError
from data_prep.runtime.atomic import exclusive, write_json, write_text
from data_prep.runtime.pinned import differences
from nmt_curriculum.environment.env import CurriculumEnv
from nmt_curriculum.evaluation import score, split_text, translate_split
from nmt_curriculum.hardware import ranks
from nmt_curriculum.hardware.device import pick_device
from nmt_curriculum.learners.defaults import resolve
from nmt_curriculum.learners.files.checkpoint import BY_EPOCH, BY_UPDATE, load_checkpoint, numbered
from nmt_curriculum.options import BudgetOptions, HardwareOptions, OutputOptions, Setup, TrainOptions
from nmt_curriculum.policies import TRUSTED_POLICY, Context, make_policy, parse_policy
from nmt_curriculum.runs import rundir
from nmt_curriculum.runs.agent_file import save_agent
from nmt_curriculum.training.loop import Run

logger = logging.getLogger(__name__)

FREE_ON_RESUME = {
    f.name for group in (BudgetOptions, HardwareOptions, OutputOptions) for f in dataclasses.fields(group)
}


def build_policy(spec: str, env: CurriculumEnv, seed: int) -> Policy:
    """Also sets the environment's decision interval to suit the policy."""
    names = tuple(one["name"] for one in env.pairs.described)
    context = Context(env.bins, seed, env.setup.curriculum, names, len(env.signals.prototype_batch), env.planned_pairs)
    policy = make_policy(spec, context)
    env.interval = env.interval_for(policy)
    return policy


def _identity(config: dict[str, Any]) -> dict[str, Any]:
    flags = {f"--{name.replace('_', '-')}": v for name, v in config["setup"].items() if name not in FREE_ON_RESUME}
    return {
        "the data's fingerprint": config["data_fingerprint"],
        "--policy": config["policy"],
        "--seed": config["seed"],
        **flags,
    }


def _configure(options: TrainOptions, corpus: Corpus, stored: dict[str, Any] | None) -> dict[str, Any]:
    """The run's configuration. Defaults that follow the budget keep the values that they had when the run began."""
    setup = resolve(options.setup, corpus, ranks.world_size())
    first_budget = stored["first_budget"] if stored else setup.budget.max_update
    if stored:
        as_begun = resolve(options.setup.changed(max_update=first_budget, max_epoch=None), corpus, ranks.world_size())
        setup = dataclasses.replace(as_begun, budget=setup.budget)
    config = {
        "format_version": rundir.FORMAT_VERSION,
        "data": str(options.data.resolve()),
        "data_fingerprint": corpus.fingerprint,
        "policy": options.policy,
        "seed": options.seed,
        "first_budget": first_budget,
        "setup": setup.flat(),
    }
    if stored and (changed := differences(_identity(stored), _identity(config))):
        raise InputError(
            f"{options.save_dir} holds another run, on {stored['data']}: {'; '.join(changed)}. "
            "Repeat its settings to resume it, or name another --save-dir."
        )
    return config


def _stored_config(directory: Path) -> dict[str, Any] | None:
    """That of the run in ``directory``, unless it never saved anything."""
    saved = [path for path in (directory / rundir.LAST, directory / rundir.BEST) if path.exists()]
    saved += numbered(directory, BY_UPDATE) + numbered(directory, BY_EPOCH)
    if saved and not (directory / rundir.CONFIG).exists():
        raise InputError(
            f"{saved[0]} is not from an nmt-curriculum run. Name another --save-dir; "
            "to start from that model, add --finetune-from-model."
        )
    return rundir.read_config(directory) if saved or (directory / rundir.SUMMARY).exists() else None


@contextmanager
def _saving_on_signals(run: Run) -> Iterator[None]:
    """Ctrl-C and SIGTERM make the run save itself first, then take their usual effect. A second one does so at once."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual, received = {number: signal.getsignal(number) for number in numbers}, []

    def request_stop(number: int, _: Any) -> None:
        run.stop_requested = True
        received.append(number)
        signal.signal(number, usual[signal.Signals(number)])

    for number in numbers:
        signal.signal(number, request_stop)
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if received or not run.finished:
        logger.info("Saved at update %d. The same command resumes the run.", run.env.tally.updates)
        if received:
            signal.raise_signal(received[0])
        raise KeyboardInterrupt


def _resume(run: Run, earlier_budget: int) -> None:
    env, last = run.env, run.directory / rundir.LAST
    try:
        state = load_checkpoint(last)
    except InputError as error:
        raise InputError(f"{error} To resume from the best model, copy {rundir.BEST} over it.") from None
    if "environment" not in state:
        raise InputError(f"{last} holds only a model. Start a new run from it with --finetune-from-model.")
    run.restore(state)
    if env.tally.updates > env.budget:
        raise InputError(f"{run.directory} is at update {env.tally.updates}, past --max-update {env.budget}. Raise it.")
    logger.info("Resuming at update %d.", env.tally.updates)
    if env.budget != earlier_budget:
        logger.info(
            "The budget goes from %d to %d updates. The schedules of the policy and the learning rate are stretched "
            "over the new one, and go on from %.0f%% of it; the warm-up and the decision interval stay.",
            *(earlier_budget, env.budget, 100 * env.progress),
        )


def _summarise(run: Run) -> dict[str, Any]:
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


def _announce(env: CurriculumEnv, policy: str) -> None:
    setup, optimisation = env.setup, env.setup.optimisation
    logger.info(
        "Training %s (%s learner, %s, %d rank(s)) under %s for %d updates of %d x %d tokens, deciding every %d. "
        "Optimiser: %s, --lr %.3g%s, %s after %d warm-up updates.",
        *(setup.model.arch, setup.backend, env.learner.device, ranks.world_size(), policy, env.budget),
        *(setup.budget.update_freq, setup.batches.max_tokens, env.interval, optimisation.optimizer, optimisation.lr),
        f", --muon-lr {optimisation.muon_lr:.3g}" if optimisation.optimizer == "muon" else "",
        *(optimisation.lr_scheduler, optimisation.warmup_updates),
    )


def _train(options: TrainOptions, stack: ExitStack) -> dict[str, Any]:
    directory, corpus = options.save_dir, Corpus.open(options.data)
    with_trusted = parse_policy(options.policy)[0] == TRUSTED_POLICY
    if with_trusted and not corpus.has_split("trusted"):
        raise InputError(f"--policy {options.policy} needs trusted text. Prepare the data with --trustedpref.")

    def lock() -> None:
        if ranks.rank() == 0:
            stack.enter_context(exclusive(directory))

    # A new directory is made only once the options have proved good.
    existed = directory.exists()
    if existed:
        lock()
    stored = _stored_config(directory) if existed else None
    config = _configure(options, corpus, stored)
    setup, summary = Setup.of(**config["setup"]), rundir.read_summary(directory)
    earlier = Setup.of(**stored["setup"]).budget if stored else setup.budget
    more_patient = earlier.patience > 0 and not 0 < setup.budget.patience <= earlier.patience
    budget, earlier_budget = setup.budget.max_update or 0, earlier.max_update or 0
    if summary and (budget <= summary["updates"] or (budget <= earlier_budget and not more_patient)):
        logger.info("%s is finished, after %d updates. Raise --max-update to go on.", directory, summary["updates"])
        return summary
    if summary and not (directory / rundir.LAST).exists():
        raise InputError(f"{directory} has no {rundir.LAST} to go on from. Copy {rundir.BEST} to that name.")

    env = CurriculumEnv(options.data, setup=setup, with_trusted=with_trusted)
    run = Run(env, build_policy(options.policy, env, options.seed), directory)
    env.restart(options.seed)
    if (directory / rundir.LAST).exists():
        _resume(run, earlier_budget)
    ranks.barrier()
    if not existed:
        lock()
    if run.writes:
        (directory / rundir.SUMMARY).unlink(missing_ok=True)
        write_json(directory / rundir.CONFIG, {**config, "bins": env.pairs.described})
    _announce(env, options.policy)
    with _saving_on_signals(run):
        run.go()
    return _summarise(run)


def train(options: TrainOptions) -> dict[str, Any]:
    """Returns the run's summary. A run found in ``save_dir`` is resumed exactly; a finished one is left as it is."""
    with ranks.process_group(pick_device(options.setup.hardware.cpu)), ExitStack() as stack:
        return _train(options, stack)
