"""The default agent: a DQN that chooses how hard to stress the bins of high utility.

Read ``actions`` for what it can do, ``network`` for how it learns, and ``agent`` for a run. ``appraiser`` and
``simulator`` are fitted to the real runs of ``experience``, and ``practice`` teaches the network in the simulator.
"""
