"""What the features of a paragraph are computed from: their formulas, and the lexicons."""
