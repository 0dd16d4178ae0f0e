from agents.policy import Policy


class DQN(Policy):
    pass
