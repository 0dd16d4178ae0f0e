"""Between text and ids: subwords, dictionaries and the codec."""
