"""The kinds of learner. A new one is a folder in ``learners`` with a ``Backend``, and a line here."""

BACKENDS = {
    "native": "nmt_curriculum.learners.native.backend:NativeBackend",
    "fairseq": "nmt_curriculum.learners.fairseq.backend:FairseqBackend",
    "transformers": "nmt_curriculum.learners.transformers.backend:TransformersBackend",
}
