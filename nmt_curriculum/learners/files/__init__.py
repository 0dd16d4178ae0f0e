"""Models on disk: our checkpoints and fairseq's."""
