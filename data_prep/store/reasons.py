"""Why an input pair is not among the training pairs."""

# Prepared corpora store these codes, so add names only at the end.
REASONS = (
    "kept",
    "with an empty side",
    "with the wrong fields",
    "also in the validation or test text",
    "repeated",
    "too long",
    "without a score",
    "set aside for validation",  # such a pair has a score, and cleaning treats it like any other
    "for an unrecorded reason",  # format version 1 stored only the counts
    "untranslated",
    "fuzzy",
    "obsolete",
    "with a control character",
    "in other languages",
)
KEPT, EMPTY, MALFORMED, HELD_OUT, REPEATED, TOO_LONG, UNSCORED, HELD_FOR_VALIDATION, UNRECORDED = range(9)
