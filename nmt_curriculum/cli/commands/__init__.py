"""One thin module for each command of the translation study."""
