"""Runs the commands of examples/phones/README.md, with only the port changed."""

import csv
import re
import runpy
import shlex
import shutil
from pathlib import Path

from support.crawling import Output, toecrawl

EXAMPLE = Path(__file__).parents[1] / "examples/phones"
shop = runpy.run_path(str(EXAMPLE / "server.py"))


def run(command, home):
    words = [each for word in shlex.split(command)[1:] for each in (sorted(home.glob(word)) if "*" in word else [word])]
    done = toecrawl(*words, cwd=home)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_shop_gives_a_search_and_a_csv_of_every_phone_with_all_its_photos(tmp_path):
    job = shutil.copytree(EXAMPLE, tmp_path / "examples/phones") / "job.yaml"
    crawl, search, export, learn = re.findall(r"^toecrawl .*", (EXAMPLE / "README.md").read_text(), re.MULTILINE)
    with shop["serving"]() as url:
        job.write_text(job.read_text().replace("http://127.0.0.1:8001/", url))
        summary = run(crawl, tmp_path)
    assert "Warnings" not in summary
    assert "Processor errors" not in summary
    output = Output(tmp_path / "crawls/phones")
    assert [line[3] for line in output.log if re.search(r"laptops|\.(pdf|zip|xls)", line[3])] == []

    wanted = [each for each in shop["PHONES"] if each["specs"]["Memory"] == "8 GB" and each["price"] < 3000]
    assert re.findall(r"/mobile/\d+\.html", run(search, tmp_path)) == [each["path"] for each in wanted]

    run(export, tmp_path)
    with (tmp_path / "phones.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["url"])
    for row, phone in zip(rows, shop["PHONES"], strict=True):
        assert (row["name"], row["brand"], row["price.amount"]) == (phone["name"], phone["brand"], str(phone["price"]))
        specs = {name.removeprefix("specs."): cell for name, cell in row.items() if name.startswith("specs.") and cell}
        assert specs == phone["specs"]
        assert re.findall(r"/media/\S+\.png", row["images"]) == phone["photos"]
        files = [(output.folder / name).read_bytes() for name in re.findall(r"mirror/\S+\.png", row["images_file"])]
        assert files == [shop["picture"](photo) for photo in phone["photos"]]

    learnt = re.findall(r"^ {10}(\w+):", run(learn, tmp_path), re.MULTILINE)
    assert learnt == ["title", "price", "images", "specs", "brand"]
