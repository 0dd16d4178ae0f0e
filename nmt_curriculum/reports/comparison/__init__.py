"""Policies by seeds at equal budget: running them, measuring them and showing the result."""
