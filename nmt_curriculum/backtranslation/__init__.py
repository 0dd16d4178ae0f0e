"""Back-translation inside one run: monolingual text becomes bins of synthetic pairs."""
