"""What each pair is worth to the user: whether it is a translation, how literal, and how relevant."""
