"""The files of translation tools: TMX, XLIFF and gettext PO."""
