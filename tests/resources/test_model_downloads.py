import hashlib
import json
import os
import subprocess
import sys
import time
from urllib.parse import unquote

import pytest

from datapipe_assets.resources.errors import ResourceError, TransientError
from datapipe_assets.resources.model_file import locate

WEIGHTS = b"weights" * 1000
CHECKSUM = f"#sha256={hashlib.sha256(WEIGHTS).hexdigest()}"


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def test_a_download_outlasts_faults_and_is_kept(serve, tmp_path):
    answers = [(503, b""), (200, WEIGHTS[:100]), (200, WEIGHTS)]
    url = serve(lambda request: request.reply(*answers.pop(0), {"Content-Length": len(WEIGHTS)}))
    for _ in range(2):
        path = locate(f"{url}/model.bin?sig=a/b{CHECKSUM}", str(tmp_path)).path
        assert (path.name, path.read_bytes()) == ("model.bin", WEIGHTS)


@pytest.mark.parametrize(("status", "kind"), [(404, ResourceError), (200, ResourceError), (503, TransientError)])
def test_a_failed_download_is_named_without_its_signature_and_not_kept(serve, tmp_path, status, kind):
    url = serve(lambda request: request.reply(status, b"other"))
    with pytest.raises(ResourceError, match=rf"^Model {url}/model\.bin cannot be read") as failure:
        locate(f"{url}/model.bin?sig=hunter2{CHECKSUM}", str(tmp_path))
    assert failure.type is kind and "hunter2" not in str(failure.value)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_hub_names_with_revisions(serve, tmp_path):
    commits = {name: hashlib.sha1(name.encode()).hexdigest() for name in ("main", "v1.0", "refs/pr/1", "team/fix")}
    names = {commit: name for name, commit in commits.items()}

    def hub(request):
        """Each file holds the name of its revision."""
        path = request.path.partition("?")[0].removeprefix("/api/models").removeprefix("/owner/repo/")
        action, revision, *file = map(unquote, path.split("/"))
        name = names.get(revision, revision)
        if name not in commits:
            return request.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        listed = {
            "type": "file",
            "path": "config.json",
            "rfilename": "config.json",
            "size": len(name),
            "oid": commits[name],
        }
        about = [listed] if action == "tree" else {"id": "owner/repo", "sha": commits[name], "siblings": [listed]}
        body = name.encode() if file else json.dumps(about).encode()
        headers = {"X-Repo-Commit": commits[name], "ETag": f'"{commits[name]}"', "Content-Length": len(body)}
        return request.reply(200, b"" if request.command == "HEAD" else body, headers)

    # In a process of its own, since the hub's client reads its settings when it is imported.
    program = """
from datapipe_assets.resources.model_file import ResourceError, locate
from datapipe_assets.resources.transformer_model import locate_transformer

for revision in ("", "@v1.0", "@refs/pr/1", "@team%2Ffix"):
    print((locate_transformer(f"hf://owner/repo{revision}").path / "config.json").read_text())
    print(locate(f"hf://owner/repo{revision}/folder/model.bin").path.read_text())
for wrong in ("hf://owner/repo@typo/model.bin", "hf://owner/repo@v1.0", "hf://owner"):
    try:
        locate(wrong)
    except ResourceError as error:
        print(error)
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": serve(hub), "HF_HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}
    *found, typo, no_file, no_repository = subprocess.check_output(
        [sys.executable, "-c", program], env=environment, text=True
    ).splitlines()
    assert found[::2] == found[1::2] == list(commits)
    assert "Revision Not Found" in typo and "@REVISION/FILE" in no_file and "Model hf://owner cannot" in no_repository
