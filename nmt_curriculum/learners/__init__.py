"""The trainers of translation models, behind one protocol."""
