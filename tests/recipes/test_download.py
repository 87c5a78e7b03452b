"""recipes/musan --download, against a server on loopback."""

import hashlib
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from support import RecipeTestCase, copy_corpus, read_rows


class ArchiveHandler(BaseHTTPRequestHandler):
    """Serves `server.archive`. Each of `server.response_limits` truncates one response."""

    def do_GET(self):
        server, size = self.server, len(self.server.archive)
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        server.requested_offsets.append(start)
        start = start if server.supports_ranges else 0
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        self.send_header("Content-Length", str(size - start))
        self.end_headers()
        limit = server.response_limits.pop(0) if server.response_limits else size
        self.wfile.write(server.archive[start : start + limit])

    def log_message(self, *_):
        pass


class DownloadTest(RecipeTestCase):
    def setUp(self):
        super().setUp()
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            archive.add(copy_corpus(self.directory / "source"), "musan")
        self.md5 = hashlib.md5(buffer.getvalue()).hexdigest()
        self.corpus_directory = self.output_directory / "download" / self.md5 / "musan"

        server = self.server = HTTPServer(("127.0.0.1", 0), ArchiveHandler)
        server.archive, server.supports_ranges = buffer.getvalue(), True
        server.requested_offsets, server.response_limits = [], []
        # curl closes the connection on a response that ignores its range.
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)

    def run_download(self, *options, expect_failure=False):
        url = f"http://127.0.0.1:{self.server.server_port}/musan.tar.gz"
        source = ["--download", "--url", url, "--md5", self.md5]
        return self.run_recipe(
            "musan", *source, *(options or ["--stop-stage", "0"]), expect_failure=expect_failure
        )

    def test_corpus_is_downloaded_once_and_used_for_training(self):
        self.run_download()
        result = self.run_download("--components", "2")
        self.assertEqual(self.server.requested_offsets, [0])
        self.assertEqual(read_rows(self.output_directory / "results.csv")[0]["corpus"], "musan")
        self.assertNotIn("demonstration", result.stdout)

    def test_interrupted_download_resumes_at_offset(self):
        self.server.response_limits = [1000, 2000, 0]
        self.assertIn("log/download.log", self.run_download(expect_failure=True).stderr)
        self.assertFalse(self.corpus_directory.exists())
        self.run_download()
        self.assertEqual(self.server.requested_offsets, [0, 1000, 3000, 3000])
        self.assertTrue((self.corpus_directory / "CREDITS.tsv").exists())

    def test_download_restarts_without_range_support(self):
        self.server.response_limits, self.server.supports_ranges = [1000], False
        self.run_download()
        self.assertEqual(self.server.requested_offsets, [0, 1000, 0])
        self.assertTrue(self.corpus_directory.exists())

    def test_corrupt_archive_is_discarded(self):
        valid_archive = self.server.archive
        self.server.archive = (
            valid_archive[:5000] + bytes([valid_archive[5000] ^ 1]) + valid_archive[5001:]
        )
        self.assertIn("checksum", self.run_download(expect_failure=True).stderr)
        self.assertFalse(self.corpus_directory.exists())
        self.server.archive = valid_archive
        self.run_download()
        self.assertEqual(self.server.requested_offsets, [0, 0])
