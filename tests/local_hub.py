"""A stand-in for the Hugging Face Hub on loopback, which the real clients talk to and which fails on request."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import datasets
import huggingface_hub

REVISION = "c" * 40
_ADDRESS = re.compile(r"(/api)?(?:/models|/datasets)?/([^/]+/[^/]+)(?:/([\w-]+)/[^/]+/?(.*))?")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(f"{self.command} {self.path}")
        if status := self.server.failure(self.server.requests[-1]):
            return self.answer(status)
        found = _ADDRESS.fullmatch(unquote(urlsplit(self.path).path))
        if not found or found[2] not in self.server.repositories:
            return self.answer(404, {"X-Error-Code": "RepoNotFound"})
        files = self.server.repositories[found[2]]
        if found[1]:
            return self.answer(200, {}, json.dumps(self.about(found[2], files, found[3], found[4])).encode())
        if found[4] not in files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound"})
        content, headers = files[found[4]], {"ETag": hashlib.sha1(files[found[4]]).hexdigest()}
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.answer(206, headers, content[int(span[1]) : int(span[2]) + 1])
        return self.answer(200, headers, content)

    do_HEAD = do_POST = do_GET

    def about(self, name, files, question, folder):
        entries = [{"type": "file", "path": path, "size": len(data), "oid": "0"} for path, data in files.items()]
        if question in ("tree", "paths-info"):
            return [entry for entry in entries if entry["path"].startswith(folder)]
        siblings = [{"rfilename": entry["path"], "size": entry["size"]} for entry in entries]
        return {"id": name, "sha": REVISION, "siblings": siblings}

    def answer(self, status, headers=(), content=b""):
        self.send_response(status)
        for key, value in {"X-Repo-Commit": REVISION, "Content-Length": len(content), **dict(headers)}.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def log_message(self, *_):
        pass


@contextmanager
def local_hub(monkeypatch, folder):
    """Fill its `repositories`. Its `failure` is given each request, and may return a status to answer with."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.repositories, server.requests, server.failure = {}, [], lambda request: None
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "huggingface_hub.constants.ENDPOINT": address,
            "huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE": address
            + "/{repo_id}/resolve/{revision}/{filename}",
            "huggingface_hub.hf_api.api.endpoint": address,
            "huggingface_hub.constants.HF_HUB_OFFLINE": False,
            "time.sleep": lambda _: None,
            "datasets.config.HF_ENDPOINT": address,
            "datasets.config.HF_HUB_OFFLINE": False,
            "datasets.config.HF_DATASETS_CACHE": folder / "datasets",
        }.items():
            monkeypatch.setattr(name, value)
        # These two would make the client call other hosts.
        monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
        huggingface_hub.HfFileSystem.clear_instance_cache()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
