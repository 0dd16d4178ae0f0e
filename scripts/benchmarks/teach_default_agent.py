"""Makes the agent that is shipped: many short episodes on made corpora of varied size, noise and scores.

No corpus here has the direction of the benchmarks (German to English) with real text, and none of their validation or
test sets is read.
"""

import argparse
import logging
import random
from pathlib import Path

from agents.dqn.agent import Agent
from data_prep.formats.lines import read_lines
from data_prep.made.corpus import DEFAULT_KINDS, add_noise, write_corpus
from data_prep.made.grammar import Grammar
from nmt_curriculum.cli.logs import log_to_stderr
from nmt_curriculum.cli.main import main
from nmt_curriculum.options import Setup, TeachOptions
from nmt_curriculum.runs.agent_file import SHIPPED_AGENT, load_agent, save_agent
from nmt_curriculum.training.teaching import teach

Pairs = list[tuple[str, str]]
SMALL_MODEL = {"embed_dim": 64, "ffn_embed_dim": 128, "layers": 1, "attention_heads": 2}
FINAL_FITS = ((1500, 2e-3), (500, 3e-4))


def read_pairs(prefix: Path, source: str, target: str) -> Pairs:
    sides = (read_lines(Path(f"{prefix}.{language}.xz")) for language in (source, target))
    return [(" ".join(a.split()), " ".join(b.split())) for a, b in zip(*sides, strict=True)]


def families(parallel: Path) -> list[tuple[tuple[str, str], Pairs, Pairs, list[str]]]:
    """Languages, text of the domain, parallel text of other domains, and text in a third language."""
    captions = parallel / "multi30k" / "train"
    french, german = (list(read_lines(Path(f"{captions}.{language}.xz"))) for language in ("fr", "de"))
    news = [
        pair for name in ("newstest2009", "newstest2013") for pair in read_pairs(parallel / "news" / name, "en", "de")
    ]
    grammar = Grammar(1)
    return [
        (("fr", "en"), read_pairs(captions, "fr", "en"), [], german),
        (("ja", "en"), read_pairs(parallel / "tatoeba" / "en-ja", "ja", "en"), [], french),
        (("en", "de"), read_pairs(captions, "en", "de"), news, french),
        (("en", "fr"), read_pairs(captions, "en", "fr"), [], german),
        (("de", "en"), list(dict(grammar.pair() for _ in range(20_000)).items()), [], french),
    ]


def make_corpus(number: int, family: tuple[tuple[str, str], Pairs, Pairs, list[str]], work: Path) -> Path:
    data, text, draw = work / f"data{number}", work / f"text{number}", random.Random(number)
    if (data / "corpus.json").exists():
        return data
    languages, domain, elsewhere, foreign = family
    pairs = draw.sample(domain, len(domain))
    size, noise = draw.choice([1000, 1500, 2500, 4000, 8000]), (0.6, 0.0, 0.9, 0.3, 0.75, 0.0, 0.5)[number % 7]
    size = min(size, round(20_000 * (1 - noise)))
    kinds = draw.sample(DEFAULT_KINDS, draw.randint(2, len(DEFAULT_KINDS)))
    train = add_noise(pairs[:size], noise, number, kinds, foreign, spare=pairs[size:-1000], target_share=0.7)
    train += [(pair, "other") for pair in elsewhere[: size // 2]]
    write_corpus(text, train, {"trusted": pairs[-1000:-400], "valid": pairs[-400:]}, "Made for teaching.", languages)
    flags = [f"--{split}pref={text / split}" for split in ("train", "trusted", "valid")]
    if number % 2:
        # Outside scores of any quality, which say nothing of how much is noise.
        centres = {kind: draw.uniform(1, 2) for kind in (*DEFAULT_KINDS, "other")} | {"clean": 0.0}
        blur = draw.choice([0.1, 0.3, 0.6])
        (text / "scores").write_text("".join(f"{draw.gauss(centres[kind], blur)}\n" for _, kind in train))
        flags += [f"--scores={text / 'scores'}", "--higher-is=noisier"]
    vocabulary = 2500 if "ja" in languages else 800
    command = ["prepare", "-s", languages[0], "-t", languages[1], f"--vocab-size={vocabulary}", f"--destdir={data}"]
    if main([*command, *flags]):
        raise SystemExit(1)
    return data


def refit(memories: dict, seed: int = 1) -> Agent:
    """A new network fitted to all of the experience, so that the last episodes count no more than the first."""
    agent = Agent(seed, {"network": Agent(seed).network.state_dict(), "memories": memories})
    for steps, rate in FINAL_FITS:
        agent.fit(steps, rate)
    return agent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parallel", type=Path, help="folder with multi30k/, tatoeba/ and news/")
    parser.add_argument("work", type=Path, help="scratch folder; the script resumes from it")
    parser.add_argument("--episodes", type=int, default=17)
    parser.add_argument("--out", type=Path, default=SHIPPED_AGENT)
    arguments = parser.parse_args()
    sources = families(arguments.parallel)
    corpora = tuple(make_corpus(n, sources[n % len(sources)], arguments.work) for n in range(arguments.episodes))
    log_to_stderr()
    model = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in SMALL_MODEL.items()}
    setup = Setup.of(arch="transformer_micro", **model, max_tokens=512, max_update=600, decision_interval=30)
    taught = teach(TeachOptions(corpora, arguments.work / "agent.pt", setup=setup))
    save_agent(arguments.out, refit(load_agent(taught)["memories"]).saved())
    logging.getLogger("nmt_curriculum").info("Wrote %s", arguments.out)
