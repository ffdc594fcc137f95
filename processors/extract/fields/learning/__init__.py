"""Learns a template from a few pages of one site, with or without example values (wrapper induction).

Begin with `learn.py`. It imports only `extract.fields`, `extract.product` and `extract.text`."""
