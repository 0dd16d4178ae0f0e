"""Word-vector curricula by Bayesian optimisation (Tsvetkov et al. 2016). Needs the extra ``words``."""
