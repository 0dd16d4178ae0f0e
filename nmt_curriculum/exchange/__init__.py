"""Models and schedules for other tools."""
