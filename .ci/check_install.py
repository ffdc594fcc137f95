"""Run by an installed toecrawl's Python: checks what was installed, and the archive of the demo site that it made."""

import gzip
import sys
from importlib.metadata import files
from pathlib import Path

import toecrawl

SITE = Path(__file__).parents[1] / "examples/demo/site"

assert Path(toecrawl.__file__).is_relative_to(sys.prefix), f"toecrawl was imported from {toecrawl.__file__}"
installed = {path.parts[0] for path in files("toecrawl")}
installed -= {"..", f"toecrawl-{toecrawl.__version__}.dist-info"}
assert installed == {"toecrawl"}, f"these names were installed: {sorted(installed)}"
manual = Path(toecrawl.__file__).with_name("docs")
assert (manual / "index.md").exists() and (manual / "images/console.png").exists(), "the manual was not installed"

archive = b"".join(gzip.decompress(path.read_bytes()) for path in Path(sys.argv[1]).glob("warcs/*.warc.gz"))
pages = [path for path in SITE.rglob("*.*") if path.parent.name != "wardens"]
missing = [str(path.relative_to(SITE)) for path in pages if path.read_bytes() not in archive]
assert pages and not missing, f"the archive lacks {missing}"
print(f"Only toecrawl is installed, and the archive has all {len(pages)} files.")
