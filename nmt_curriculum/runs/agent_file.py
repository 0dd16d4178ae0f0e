"""A saved agent: its networks, the episodes that they were learned from, and how far its teaching has come."""

from pathlib import Path
from typing import Any

from nmt_curriculum.runs.storage import load_state, save_state

KIND, FORMAT_VERSION = "agent", 2
SHIPPED_AGENT = Path(__file__).with_name("default_agent.pt")


def save_agent(path: Path, agent: dict[str, Any], lessons: dict[str, Any] | None = None) -> None:
    save_state(path, KIND, FORMAT_VERSION, {"agent": agent, "lessons": lessons})


def load_agent(path: Path) -> dict[str, Any]:
    """An agent that has only episodes gets the shipped agent's networks."""
    agent = load_state(path, KIND, FORMAT_VERSION)["agent"]
    return agent if "network" in agent else load_agent(SHIPPED_AGENT) | agent


def load_lessons(path: Path) -> dict[str, Any]:
    """The settings of ``teach``, and how many episodes were ``played`` and ``studied``. A run's agent has none."""
    return load_state(path, KIND, FORMAT_VERSION)["lessons"] or {"settings": {}}
