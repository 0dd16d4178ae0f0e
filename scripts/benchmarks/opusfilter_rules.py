"""OpusFilter's standard rules, for benchmark_real_noise.py. It needs py3langid<0.4, and so an environment of its own.

Reads {"languages": [..], "pairs": [..]}. Writes, for each pair, how many rules reject it and its mean rank by them.
"""

import json
import sys

import numpy as np
from opusfilter import filters
from scipy.stats import rankdata

given = json.load(sys.stdin)
rules = [  # each with the sign that makes a higher score noisier
    (filters.LengthFilter(unit="word", min_length=1, max_length=100), 0),
    (filters.LengthRatioFilter(unit="word", threshold=3), 1),
    (filters.LongWordFilter(threshold=40), 1),
    (filters.HtmlTagFilter(), 1),
    (filters.CharacterScoreFilter(scripts=["Latin", "Latin"], thresholds=[1, 1]), -1),
    (filters.LangidFilter(languages=given["languages"], thresholds=[0, 0]), -1),
    (filters.TerminalPunctuationFilter(threshold=-2), -1),
    (filters.NonZeroNumeralsFilter(threshold=0.5), -1),
    (filters.LongestCommonSubstringFilter(threshold=0.9), 1),
    (filters.RepetitionFilter(), 1),
]
rejections, ranks = np.zeros((2, len(given["pairs"])))
for rule, sign in rules:
    scores = list(rule.score(given["pairs"]))
    rejections += [not rule.accept(value) for value in scores]
    ranks += rankdata([np.max(sign * np.array(value, float)) for value in scores])
json.dump(np.stack([rejections, ranks], 1).tolist(), sys.stdout)
