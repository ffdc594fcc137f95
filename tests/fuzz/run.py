"""Fuzzes one target with atheris, or runs it once on each of the given files."""

import argparse
import sys
import tempfile
import time
import zlib
from pathlib import Path

import atheris

sys.path[0] = str(Path(__file__).parents[1])

with atheris.instrument_imports(include=["toecrawl"]):
    from fuzz.target import chance
    from fuzz.targets import TARGETS

STRETCHED_BYTES = 60_000
STRETCH_ONE_IN = 300
MAX_PROCESSOR_SECONDS = 3


def stretched(data):
    """Quadratic time shows only in a long input, and the fuzzer's own are short."""
    choices = chance(data)
    start = choices.randrange(len(data))
    part = data[start : start + choices.choice([1, 1, 2, 3, 5, 8, 20])]
    return data[:start] + part * (STRETCHED_BYTES // len(part)) + data[start:]


def run_once(check, data):
    check(data)
    if data and zlib.crc32(data) % STRETCH_ONE_IN == 0:
        long, started = stretched(data), time.process_time()
        check(long)
        assert time.process_time() - started < MAX_PROCESSOR_SECONDS, "too slow when stretched"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("files", nargs="*", help="inputs that failed before")
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--dir", type=Path, help="keeps the corpus and failing inputs (default: a temporary folder)")
    options = parser.parse_intermixed_args()
    target = TARGETS[options.target]
    folder = (options.dir or Path(tempfile.mkdtemp(prefix="toecrawl-fuzz-"))) / options.target
    corpus, tokens = folder / "corpus", folder / "tokens"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, example in enumerate(target.examples):
        (corpus / f"example-{number}").write_bytes(example)
    tokens.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in token) + '"\n' for token in target.tokens))
    flags = [f"-max_total_time={options.seconds}", f"-dict={tokens}", f"-artifact_prefix={folder}/"]
    flags += ["-max_len=2048", "-timeout=120", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], *flags, *(options.files or [str(corpus)])], lambda data: run_once(target.check, data))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
