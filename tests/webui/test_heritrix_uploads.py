"""The console takes Heritrix's files, on its new-job page and in its API."""

from pathlib import Path

import lxml.html
import pytest

from support.console import Console

STOCK = Path(__file__).parents[1] / "jobs/heritrix"
CXML, ORDER = (STOCK / "stock3/crawler-beans.cxml").read_bytes(), (STOCK / "stock1/order.xml").read_bytes()
MANY_SEEDS = "".join(f"http://site{n}.example/\n" for n in range(5000)).encode()


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("jobs")) as console:
        yield console


def send(console, method, path, files=(), fields=()):
    parts = [(f'name="{name}"', value.encode()) for name, value in dict(fields).items()]
    parts += [(f'name="files"; filename="{name}"', content) for name, content in dict(files).items()]
    body = b"".join(f"--edge\r\nContent-Disposition: form-data; {h}\r\n\r\n".encode() + v + b"\r\n" for h, v in parts)
    return console.request(method, path, body + b"--edge--\r\n", {"Content-Type": "multipart/form-data; boundary=edge"})


def test_the_api_takes_xml_as_the_body(console):
    answer = console.request("PUT", "/api/jobs/three", CXML, {"Content-Type": "application/x-www-form-urlencoded"})
    assert answer.status == 200, answer.text
    assert answer.json["warnings"][0].startswith("not carried over: job.xml:83: extractorSwf")
    assert "min_delay: 0.2" in console.get("/api/jobs/three/source").text


def test_the_api_takes_a_form_of_files_and_then_knows_the_jobs_own(console):
    answer = send(console, "PUT", "/api/jobs/one", {"order.xml": ORDER, "seeds.txt": MANY_SEEDS, "notes.txt": b"x"})
    assert answer.status == 200, answer.text
    assert [path.name for path in (console.root / "one/files").iterdir()] == ["seeds.txt"]
    assert console.request("PUT", "/api/jobs/one", ORDER).status == 200
    assert "seeds_file: files/seeds.txt" in console.get("/api/jobs/one/source").text


def test_an_upload_cannot_name_a_file_of_the_server(console, tmp_path):
    (tmp_path / "private.txt").write_text("hidden.example")
    order = ORDER.replace(b">seeds.txt<", f">{tmp_path}/private.txt<".encode())
    for answer in (console.request("PUT", "/api/jobs/x", order), send(console, "PUT", "/api/jobs/x", {"a.xml": order})):
        assert answer.status == 422
        assert "there is no file files/private.txt" in answer.json["error"]


@pytest.mark.parametrize(("path", "name"), [("/new/heritrix", "page"), ("/new", "form")])
def test_the_page_shows_the_job_before_it_is_created(console, path, name):
    files = {"seeds.txt": MANY_SEEDS, "order.xml": ORDER} if name == "page" else {"crawler-beans.cxml": CXML}
    (form,) = lxml.html.fromstring(send(console, "POST", path, files).text).xpath("//form[@action='/new/yaml']")
    assert "ExtractorSWF" in form.fields["text"]
    assert console.get(f"/api/jobs/{name}").status == 404
    assert send(console, "POST", "/new/yaml", fields=dict(form.form_values()) | {"name": name}).status == 303
    assert console.job(name)["state"] == "new"


@pytest.mark.parametrize(
    ("files", "message"),
    [({"seeds.txt": b"a.example"}, "give one crawler-beans.cxml"), ({"order.xml": b"\n<a>"}, "order.xml:2: not valid")],
)
def test_the_page_says_what_is_wrong(console, files, message):
    answer = send(console, "POST", "/new/heritrix", files)
    assert answer.status == 422
    assert message in answer.text
