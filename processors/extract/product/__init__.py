"""The product that a shop page sells, read with no template: what the page declares, checked against what it shows.

Begin with `finding.py`. It imports the engine and other modules of `extract`, chiefly `fields`."""
