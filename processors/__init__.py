"""The built-in processors, in one folder for each stage of the chain.

Begin with `catalogue.py`, which names them and gives the default chain. They import only the engine."""
