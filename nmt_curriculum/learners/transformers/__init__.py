"""Fine-tunes a pretrained transformers model. Only ``backend`` can be imported without that library."""
