"""What a crawl says of the links that it did not follow."""


def turned_away(output):
    """The rule for each URL in scope.log."""
    path = output.folder / "logs/scope.log"
    return {line.split()[1]: line.split()[0] for line in path.read_text().splitlines()} if path.exists() else {}


def annotations(output, url):
    return output.line(url)[11].split(",")
