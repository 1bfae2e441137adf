"""The object store under an S3 prefix."""

import io
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from boto3.s3.transfer import TransferConfig

from datapipe_assets.resources.errors import ResourceError, TransientError
from datapipe_assets.resources.remote_file import RemoteFile
from datapipe_assets.resources.s3_client import connect, split_url
from datapipe_assets.resources.stored_object import Stamp, StoredObject

_PART_BYTES = 8 << 20
_UPLOADS = TransferConfig(
    _PART_BYTES, max_concurrency=4, multipart_chunksize=_PART_BYTES, preferred_transfer_client="classic"
)
_MOST_KEYS_IN_A_DELETE = 1000


class S3Store:
    def __init__(self, url: str) -> None:
        self._root = url.rstrip("/")
        self._bucket, self._prefix = split_url(f"{self._root}/")
        self._connection = connect("STORE")
        self._client = self._connection.client

    def errors(self, failure: str) -> AbstractContextManager[None]:
        return self._connection.errors(failure, FileNotFoundError)

    def client_options(self) -> dict[str, Any]:
        return self._connection.polars_options(self._bucket)

    def get(self, path: str) -> bytes:
        content = io.BytesIO()
        content.writelines(self.stream(path))
        return content.getvalue()

    def get_range(self, path: str, start: int, end: int) -> tuple[bytes, Stamp]:
        file = RemoteFile(f"{self._root}/{path}", partial(self._connection.download, end=end))
        # With a buffer of one byte, nothing is read past the end.
        with io.BufferedReader(file, 1) as reader:
            reader.seek(start)
            return reader.read(end - start), Stamp(file.size or 0, file.tag)

    def stream(self, path: str) -> Iterator[bytes]:
        with RemoteFile(f"{self._root}/{path}", self._connection.download) as file:
            while block := file.read(1 << 16):
                yield block

    def put(self, path: str, content: bytes | Path) -> Stamp:
        size = content.stat().st_size if isinstance(content, Path) else len(content)
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as body:
            if size < _PART_BYTES:
                return Stamp(size, self._client.put_object(**self._object(path), Body=body)["ETag"])
            # In parts, so that a broken connection costs only one of them.
            self._client.upload_fileobj(body, **self._object(path), Config=_UPLOADS)
        return Stamp(size, self._client.head_object(**self._object(path))["ETag"])

    def stamp(self, path: str) -> Stamp | None:
        with suppress(FileNotFoundError), self.errors(f"Cannot read {self._root}/{path}"):
            found = self._client.head_object(**self._object(path))
            return Stamp(found["ContentLength"], found["ETag"])
        return None

    def objects(self, folder: str) -> Iterator[StoredObject]:
        for found in self._connection.objects_below(self._bucket, self._prefix + (f"{folder}/" if folder else "")):
            stamp = Stamp(found["Size"], found.get("ETag"))
            yield StoredObject(found["Key"].removeprefix(self._prefix), stamp, found["LastModified"].timestamp())

    def delete(self, paths: Sequence[str]) -> None:
        if len(paths) == 1:
            with suppress(FileNotFoundError), self.errors(f"Cannot delete {self._root}/{paths[0]}"):
                self._client.delete_object(**self._object(paths[0]))
            return
        for start in range(0, len(paths), _MOST_KEYS_IN_A_DELETE):
            keys = [{"Key": self._prefix + path} for path in paths[start : start + _MOST_KEYS_IN_A_DELETE]]
            answer = self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": keys, "Quiet": True})
            for error in answer.get("Errors", []):
                if error["Code"] != "NoSuchKey":
                    kind = TransientError if error["Code"] in ("InternalError", "SlowDown") else ResourceError
                    raise kind(f"Cannot delete s3://{self._bucket}/{error['Key']}: {error['Code']}.")

    def remove_partial_writes(self) -> None:
        """The parts of an unfinished upload cannot be read, so there is nothing to do."""

    def _object(self, path: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + path}
