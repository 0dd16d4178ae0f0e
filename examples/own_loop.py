"""Bins and a policy in a PyTorch loop of your own: python examples/own_loop.py DATA

The model here only predicts each target word from the one before it. Put your own in its place.
"""

import sys
from types import SimpleNamespace

import torch

from data_prep.corpus import Corpus
from nmt_curriculum.feeder import RankedPairs
from nmt_curriculum.policies import Context, make_policy
from nmt_curriculum.sampler import RankSampler

STEPS = 100

corpus = Corpus.open(sys.argv[1])
pairs = RankedPairs(corpus)
sampler = RankSampler(pairs.bins.edges, seed=1)
policy = make_policy("wang", Context(pairs.bins))  # or "schedule:RUN", to replay what an agent did

words = len(corpus.codec.target)
model = torch.nn.Sequential(torch.nn.Embedding(words, 32), torch.nn.Linear(32, words))
optimiser = torch.optim.Adam(model.parameters(), lr=0.02)

for step in range(STEPS):
    mixture = policy.choose(SimpleNamespace(progress=step / STEPS)).mixture
    batch = pairs.gather(sampler.draw(mixture, 32))  # .source and .target, each with .tokens and .sizes
    tokens = torch.from_numpy(batch.target.tokens)
    loss = torch.nn.functional.cross_entropy(model(tokens.roll(1)), tokens)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % 20 == 0:
        print(f"step {step}: loss {loss.item():.3f}")
