"""The same model as a careful user writes it in plain PyTorch: padded batches of like length, autocast, fused Adam."""

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pad_sequence

from data_prep.vocabulary.dictionary import EOS, PAD
from nmt_curriculum.batches import Batch, Sentences
from nmt_curriculum.learners.architectures import TransformerConfig
from nmt_curriculum.learners.native.model import sinusoids


def padded(sentences: Sentences) -> torch.Tensor:
    return pad_sequence(list(map(torch.from_numpy, sentences.split())), True, PAD).cuda()


class Plain(nn.Module):
    def __init__(self, config: TransformerConfig, vocabulary: int) -> None:
        super().__init__()
        width, layers = config.encoder_embed_dim, (config.encoder_layers, config.decoder_layers)
        self.table, self.dropout = nn.Embedding(vocabulary, width, PAD), nn.Dropout(config.dropout)
        nn.init.normal_(self.table.weight, std=width**-0.5)
        self.body = nn.Transformer(
            width, config.encoder_attention_heads, *layers, config.encoder_ffn_embed_dim, 0.0, batch_first=True
        )
        for layer in (*self.body.encoder.layers, *self.body.decoder.layers):  # where fairseq's model drops units
            layer.dropout1 = layer.dropout2 = layer.dropout3 = self.dropout
        self.register_buffer("positions", sinusoids(1024, width))
        self.cuda()
        self.optimiser = torch.optim.Adam(self.parameters(), 1e-4, fused=True)

    @staticmethod
    def prepared(batch: Batch) -> tuple[torch.Tensor, ...]:
        """Made before the clock starts."""
        labels = padded(batch.target)
        causal = torch.ones(labels.size(1), labels.size(1), dtype=torch.bool).triu(1).cuda()
        return padded(batch.source), nn.functional.pad(labels[:, :-1], (1, 0), value=EOS), labels, causal

    def embed(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.dropout(self.table(tokens) * self.table.embedding_dim**0.5 + self.positions[: tokens.size(1)])

    def update(self, batch: tuple[torch.Tensor, ...]) -> None:
        source, inputs, labels, causal = batch
        masks = dict.fromkeys(("src_key_padding_mask", "memory_key_padding_mask"), source == PAD)
        kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]  # cuDNN's would plan for each shape
        with torch.autocast("cuda", torch.bfloat16), sdpa_kernel(kernels):
            hidden = self.body(self.embed(source), self.embed(inputs), tgt_mask=causal, tgt_is_causal=True, **masks)
            logits = (hidden @ self.table.weight.T).flatten(0, 1)
            loss = nn.functional.cross_entropy(logits, labels.flatten(), ignore_index=PAD, label_smoothing=0.1)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
