import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mcm.data import fetch
from mcm.data.manifest import Manifest
from mcm.errors import UserError
from tests.data.files import audit_of, disc, save, write_pairs
from tests.support.servers import serving_in_thread


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, asked = self.server, self.headers["Range"]
        start = int(asked[len("bytes=") : -1]) if asked and server.takes_ranges else 0
        server.starts.append(start)
        body = server.archive[start:]
        self.send_response(416 if not body else 206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: server.cut_after])

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a generated stand-in for Kvasir-SEG on loopback, at the address that fetch uses."""
    folder = tmp_path / "published"
    write_pairs(folder / "Kvasir-SEG", range(10))
    with serving_in_thread(HTTPServer(("127.0.0.1", 0), Handler)) as server:

        def publish():
            shutil.make_archive(folder, "zip", folder)
            server.archive = folder.with_suffix(".zip").read_bytes()

        publish()
        server.publish, server.starts, server.cut_after, server.takes_ranges = (
            publish,
            [],
            None,
            True,
        )
        content = fetch.content_digest(frame.pair for frame in audit_of(folder).frames)
        url = f"http://127.0.0.1:{server.server_port}/kvasir-seg.zip"
        monkeypatch.setitem(fetch.DOWNLOADS, "kvasir", fetch.Download(url, content, "Terms."))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


@pytest.mark.parametrize(("takes_ranges", "starts"), [(True, [0, 5000]), (False, [0, 0])])
def test_a_broken_download_resumes(workspace, server, mcm_data, takes_ranges, starts):
    server.cut_after, server.takes_ranges = 5000, takes_ranges
    with pytest.raises(UserError, match="again to resume"):
        mcm_data("fetch", "kvasir")
    assert not workspace.raw.exists()
    server.cut_after = None
    assert mcm_data("fetch", "kvasir").exit_code == 0
    assert server.starts == starts
    assert len(Manifest.of(workspace.raw / "kvasir").frames) == 10
    assert not list((workspace.scratch / "downloads").iterdir())


def test_a_download_that_was_already_whole(workspace, server, mcm_data):
    (workspace.scratch / "downloads").mkdir(parents=True)
    (workspace.scratch / "downloads/kvasir.zip.part").write_bytes(server.archive)
    assert mcm_data("fetch", "kvasir").exit_code == 0


@pytest.mark.parametrize("fault", ["changed mask", "login page"])
def test_other_content_is_refused_and_the_next_try_starts_afresh(
    workspace, server, mcm_data, tmp_path, fault
):
    genuine = server.archive
    save(tmp_path / "published/Kvasir-SEG/masks/3.png", disc(9))
    server.publish()
    if fault == "login page":
        server.archive = b"<html>Sign in</html>"
    with pytest.raises(UserError, match="failed verification"):
        mcm_data("fetch", "kvasir")
    assert not workspace.raw.exists()
    server.archive = genuine
    assert mcm_data("fetch", "kvasir").exit_code == 0
