"""Policies that choose what to train on. They know arrays and rank intervals, not translation."""
