"""Makes the agent that is shipped, from whole runs on the corpora of teaching_corpora.py.

Short runs of a small model show the probes many kinds of text. Long runs of the reference model fit the simulator.
"""

import argparse
from functools import partial
from pathlib import Path

from teaching_corpora import RECIPES, make_corpus

from agents.dqn.agent import Agent
from data_prep.runtime.jobs import Job, JobOptions, run_jobs
from nmt_curriculum.options import Setup, TeachOptions
from nmt_curriculum.runs.agent_file import SHIPPED_AGENT, load_agent, save_agent
from nmt_curriculum.training.teaching import teach

SMALL = {"embed_dim": 64, "ffn_embed_dim": 128, "layers": 1, "attention_heads": 2}
SMALL_MODEL = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in SMALL.items()}
SHORT = Setup.of(max_tokens=512, max_update=720, decision_interval=48, **SMALL_MODEL)
LONG = Setup.of(arch="transformer_micro", max_tokens=1024, max_update=2000, decision_interval=100)


def gather(number: int, parallel: Path, work: Path) -> str:
    tries, setup = (4, LONG) if RECIPES[number].large else (3, SHORT)
    data, out = make_corpus(number, parallel, work), work / f"episode{number}.pt"
    return str(teach(TeachOptions((data,), out, tries=tries, simulations=0, seed=number, setup=setup)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parallel", type=Path, help="folder with multi30k/, tatoeba/ and domains/")
    parser.add_argument("work", type=Path, help="scratch folder; the script resumes from it")
    parser.add_argument("--out", type=Path, default=SHIPPED_AGENT)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    parallel, work = arguments.parallel.resolve(), arguments.work.resolve()
    files = [work / f"episode{number}.pt" for number in range(len(RECIPES))]
    jobs = [Job(path.stem, partial(gather, number, parallel, work), path) for number, path in enumerate(files)]
    for outcome in run_jobs(jobs[::-1], work / "jobs", JobOptions(arguments.workers)):
        if outcome.error:
            raise SystemExit(f"{outcome.key}: {outcome.error}")
    agent, parts = Agent(1), [Agent(1, load_agent(path)) for path in files]
    agent.episodes = [episode for part in parts for episode in part.episodes]
    agent.record = {"episodes": [entry for part in parts for entry in part.record["episodes"]]}
    agent.study(TeachOptions.simulations, seed=1)
    save_agent(arguments.out, agent.saved())
    print(f"Wrote {arguments.out}. The simulator: {agent.record['dynamics']}, {agent.record['fit']}")
