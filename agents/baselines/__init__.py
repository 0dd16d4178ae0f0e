"""The agent's rivals: schedules, rules and other learners of mixtures."""
