"""Pipelines, remote code, and a round trip through a loopback Hub."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

import hf_nat.models  # noqa: F401

DOG = "A dog runs across a green field."
COMMIT = "1" * 40


class Hub(BaseHTTPRequestHandler):
    """As much of the Hub as uploading and downloading need."""

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body), "X-Repo-Commit": COMMIT}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body, path = self.rfile.read(int(self.headers["Content-Length"])), urlparse(self.path).path
        address = f"http://{self.headers['Host']}"
        if path == "/api/repos/create":
            name = "{organization}/{name}".format(**json.loads(body))
            self.server.repos.setdefault(name, {})
            return self.reply({"url": f"{address}/{name}"})
        if "/preupload/" in path:
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply({"files": [{"path": file["path"], **plain} for file in json.loads(body)["files"]]})
        if match := re.fullmatch("/api/models/(.+)/commit/main", path):
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            self.server.repos[match[1]] |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            return self.reply({"commitUrl": f"{address}/{match[1]}/commit/{COMMIT}", "commitOid": COMMIT})
        return self.reply({})

    def do_GET(self):
        path = unquote(urlparse(self.path).path)
        match = re.fullmatch(r"(?:/api/models)?/(\w+/\w+)(?:/(resolve|tree|revision)/\w+/?(.*))?", path)
        files = self.server.repos.get(match[1]) if match else None
        if files is None:
            return self.reply({}, 404, X_Error_Code="RepoNotFound")
        if match[2] == "resolve" and match[3] in files:
            return self.reply(files[match[3]], ETag=hashlib.sha1(files[match[3]]).hexdigest())
        if match[3]:
            return self.reply({}, 404, X_Error_Code="EntryNotFound")
        if match[2] == "tree":
            return self.reply(
                [
                    {"type": "file", "path": n, "size": len(b), "oid": hashlib.sha1(b).hexdigest()}
                    for n, b in files.items()
                ]
            )
        return self.reply({"id": match[1], "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]})

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs a program whose Hub is the loopback server."""
    server, folder = ThreadingHTTPServer(("127.0.0.1", 0), Hub), tmp_path_factory.mktemp("hub")
    server.repos = {}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    own = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    own |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_TOKEN": "hf_dummy", "HF_HOME": str(folder)}
    own |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1"}

    def run(*arguments, stdin=""):
        done = subprocess.run(
            [sys.executable, *arguments], input=stdin, env=own, cwd=folder, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    yield run
    server.shutdown()


@pytest.fixture(scope="module")
def expected(shipped, shipped_secoco):
    def translate(folder):
        tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)
        return tokenizer.decode(model.generate(**tokenizer(DOG, return_tensors="pt"))[0], skip_special_tokens=True)

    return {folder: translate(folder) for folder in (shipped, shipped_secoco)}


@pytest.fixture(scope="module")
def pushed(python, expected):
    program = """
import sys, hf_nat.models
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
for folder, name in zip(sys.argv[1:], ("org/cmlm", "org/secoco")):
    for kind in (AutoModelForSeq2SeqLM, AutoTokenizer):
        kind.from_pretrained(folder).push_to_hub(name)
    print(type(AutoModelForSeq2SeqLM.from_pretrained(name)).__module__)
"""
    return python("-c", program, *expected)


def test_pushed_models_load_by_id_with_the_installed_classes(pushed):
    assert pushed == ["hf_nat.models.modeling_cmlm", "hf_nat.models.modeling_secoco"]


def test_the_commands_take_a_hub_id(python, pushed):
    assert python("-m", "hf_nat", "translate", "org/cmlm", stdin=DOG)[0].startswith("Ein Hund")
    assert python("-m", "hf_nat", "correct", "org/secoco", stdin="A dog um runs.") == ["A dog runs."]


def test_without_hf_nat_they_load_as_remote_code_and_again_after_a_save(python, pushed, expected):
    program = f"""
import sys
sys.modules["hf_nat"] = None
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline
for name in sys.argv[1:]:
    copy = "copy-" + name[-5:]
    for kind in (AutoModelForSeq2SeqLM, AutoTokenizer):
        kind.from_pretrained(name, trust_remote_code=True).save_pretrained(copy)
    print(pipeline("translation", copy, trust_remote_code=True, device="cpu")({DOG!r})[0]["translation_text"])
"""
    assert python("-c", program, "org/cmlm", "org/secoco", *expected) == [*expected.values()] * 2


def test_the_pipeline_translates_one_text_or_a_batch(expected):
    for folder, translation in expected.items():
        translate = pipeline("hf-nat-translation", str(folder), device="cpu")
        assert translate(DOG, src_lang="en", truncation=True) == [{"translation_text": translation}]
        found = [result["translation_text"] for result in translate(["Two men.", DOG, ""], batch_size=3)]
        assert found[0].startswith("Zwei") and found[1:] == [translation, ""]
    assert translate(DOG.replace("dog", "dog um"), edit=True) == [{"translation_text": translation}]
    with pytest.raises(ValueError, match="over this model's limit"):
        translate(DOG * 50)
