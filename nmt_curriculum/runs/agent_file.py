"""A saved DQN agent: its Q-network and some of its experience."""

from pathlib import Path
from typing import Any

from nmt_curriculum.runs.storage import load_state, save_state

KIND, FORMAT_VERSION = "agent", 1
SHIPPED_AGENT = Path(__file__).with_name("default_agent.pt")


def save_agent(path: Path, agent: dict[str, Any]) -> None:
    save_state(path, KIND, FORMAT_VERSION, {"agent": agent})


def load_agent(path: Path) -> dict[str, Any]:
    return load_state(path, KIND, FORMAT_VERSION)["agent"]
