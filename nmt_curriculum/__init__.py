"""Learn what to train on."""
