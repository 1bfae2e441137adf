"""Input files on S3. Keys are taken as they are: `//`, `..` and `?` mean nothing in them."""

from contextlib import suppress
from typing import Any

from datapipe_assets.resources.errors import InputMissing
from datapipe_assets.resources.input_files import InputFile
from datapipe_assets.resources.remote_file import Download
from datapipe_assets.resources.s3_client import AccessDenied, connect, split_url


def list_objects(location: str) -> list[InputFile]:
    """The object at this key, and each object below it."""
    (bucket, key), connection = split_url(location), connect("INPUT")
    prefix, failure = f"{key}/" if key else "", f"{location} cannot be read"
    lone, below = [], []
    # Credentials often allow only one of the two: reading one object, or listing and reading below a prefix.
    with suppress(InputMissing, AccessDenied), connection.errors(failure, InputMissing):
        if key:
            found = connection.client.head_object(Bucket=bucket, Key=key)
            lone.append(_input_file(key.rpartition("/")[2], location, found["ContentLength"], found))
    try:
        with connection.errors(failure, InputMissing):
            for found in connection.objects_below(bucket, prefix):
                if not _is_hidden(name := found["Key"].removeprefix(prefix)):
                    below.append(_input_file(name, f"s3://{bucket}/{found['Key']}", found["Size"], found))
    except AccessDenied:
        if below or not lone:
            raise
    # Some tools mark a folder with an empty object of its name.
    return below + [file for file in lone if file.size or not below]


def fetch(url: str, start: int) -> Download:
    connection = connect("INPUT")
    with connection.errors(f"{url} cannot be read", InputMissing):
        return connection.download(url, start)


def _input_file(name: str, location: str, size: int, found: dict[str, Any]) -> InputFile:
    return InputFile(name, location, size, f"{size}-{found.get('ETag')}", found["LastModified"].timestamp())


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") and part not in (".", "..") for part in name.split("/"))
