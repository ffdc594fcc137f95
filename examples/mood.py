def negativity(passages: list[str]) -> list[float]:
    """A classifier for `tone`: a number from 0 to 1 for each passage."""
    return [0.9 if "refund" in passage.lower() else 0.1 for passage in passages]
