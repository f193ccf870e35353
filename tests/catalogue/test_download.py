import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dmckp import catalogue
from dmckp.catalogue import DatasetUnavailable, cooldown, download
from dmckp.catalogue.entries import Entry, File, Recipe

ROWS = b"a,no\nb,yes\nb,yes\n"
SILENCE = object()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path)
        if page is None:
            self.send_error(404)
        elif page is SILENCE:
            self.server.closing.wait()
        else:
            self.send_response(200)
            self.send_header("Content-Length", str(len(page) + self.server.bytes_withheld))
            self.end_headers()
            self.wfile.write(page)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(monkeypatch, tmp_path):
    monkeypatch.delenv("DMCKP_DATA", raising=False)
    monkeypatch.setenv("DMCKP_DOWNLOADS", str(tmp_path / "downloads"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(cooldown, "_failures", {})
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.pages, server.requests = {"/toy.data": ROWS}, []
        server.closing, server.bytes_withheld = threading.Event(), 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        declare(monkeypatch, File("toy.data", url=f"{server.url}/toy.data"))
        yield server
        server.closing.set()
        server.shutdown()


def declare(monkeypatch, *files):
    toy = Entry("toy", "toy", "", "", 3, ("u",), {"no": 1, "yes": 2}, 2, recipe=Recipe(files, label=2))
    monkeypatch.setattr(catalogue, "declared_entries", lambda: {"toy": toy})


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_dataset_is_downloaded_once_and_then_serves_offline(site):
    assert catalogue.local_copy("toy") is None
    for offline in (False, False, True):
        dataset = catalogue.load("toy", offline=offline)
        assert (dataset.origin, dataset.labels.tolist()) == ("upstream", [0, 1, 1])
    assert site.requests == ["/toy.data"]
    assert catalogue.local_copy("toy") == "upstream"


def test_offline_sends_no_request(site):
    with pytest.raises(DatasetUnavailable, match="--offline"):
        catalogue.load("toy", offline=True)
    assert site.requests == []


def test_the_data_folder_comes_before_the_cache(site, tmp_path):
    assert catalogue.load("toy", tmp_path).origin == "upstream"
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "toy.data").write_bytes(ROWS)
    assert catalogue.load("toy", tmp_path).origin == "data-dir"


def test_a_recorded_hash_is_enforced(site, monkeypatch):
    declare(monkeypatch, File("toy.data", 3, f"{site.url}/toy.data", hashlib.sha256(ROWS).hexdigest()))
    site.pages["/toy.data"] = ROWS + b"\n"
    with pytest.raises(DatasetUnavailable, match="SHA-256"):
        catalogue.load("toy")
    site.pages["/toy.data"] = ROWS
    assert catalogue.load("toy").origin == "upstream"


def test_files_that_share_an_archive_share_its_download(site, monkeypatch):
    declare(monkeypatch, *(File(name, url=f"{site.url}/all.zip") for name in ("one.txt", "two.txt")))
    site.pages["/all.zip"] = zipped({"all/two.txt": "a,no\n", "all/one.txt": "b,yes\nb,yes\n"})
    assert catalogue.load("toy").labels.tolist() == [1, 1, 0]
    assert site.requests == ["/all.zip"]


@pytest.mark.parametrize(
    ("path", "page", "bytes_withheld", "reason"),
    [
        ("/toy.data", None, 0, "404"),
        ("/toy.data", b"<p>Please log in</p>", 0, "line 1 of the downloaded toy.data has 3 fields"),
        ("/toy.data", ROWS[:5], 10, "broke off"),
        ("/toy.zip", ROWS, 0, "not a sound zip archive"),
        ("/toy.zip", zipped({"other": ""}), 0, "holds no toy.data"),
    ],
    ids=["absent", "login page", "cut short", "no archive", "wrong archive"],
)
def test_a_bad_download_is_explained_and_not_kept(site, monkeypatch, tmp_path, path, page, bytes_withheld, reason):
    declare(monkeypatch, File("toy.data", url=site.url + path))
    site.pages[path], site.bytes_withheld = page, bytes_withheld
    with pytest.raises(DatasetUnavailable, match=f"{reason}.*Put toy.data in DIR/toy"):
        catalogue.load("toy")
    assert list((tmp_path / "downloads" / "upstream").iterdir()) == []


def test_a_silent_site_is_waited_for_once_and_tried_again_later(site, monkeypatch):
    site.pages["/toy.data"] = SILENCE
    with monkeypatch.context() as impatient:
        impatient.setattr(download, "TIMEOUT_SECONDS", (5.0, 0.1))
        with pytest.raises(DatasetUnavailable, match="cannot be reached"):
            catalogue.load("toy")
    site.pages["/toy.data"] = ROWS
    with pytest.raises(DatasetUnavailable, match="cannot be reached"):
        catalogue.load("toy")
    monkeypatch.setattr(cooldown, "SECONDS", 0)
    assert catalogue.load("toy").origin == "upstream"


def test_a_damaged_cached_file_is_named_offline_and_replaced_online(site, tmp_path):
    catalogue.load("toy")
    cached = tmp_path / "downloads" / "upstream" / "toy" / "toy.data"
    cached.write_text("a,no\n")
    with pytest.raises(DatasetUnavailable) as failure:
        catalogue.load("toy", offline=True)
    assert str(cached) in str(failure.value)
    catalogue.load("toy")
    assert cached.read_bytes() == ROWS


def test_an_unwritable_cache_names_the_setting(site, tmp_path):
    (tmp_path / "downloads").touch()
    with pytest.raises(DatasetUnavailable, match=r"cannot be written.*DMCKP_DOWNLOADS"):
        catalogue.load("toy")
