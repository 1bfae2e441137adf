"""Connects to S3 for the inputs or for the store, each with settings of its own, and types the client's errors."""

import base64
import hashlib
import os
import ssl
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, Literal

import boto3
import botocore.session
import urllib3
from botocore import UNSIGNED, exceptions
from botocore.config import Config

from datapipe_assets.resources.errors import InputMissing, ResourceError, TransientError
from datapipe_assets.resources.remote_file import BUSY_STATUSES, Download, Interrupted, timeout_seconds

Role = Literal["INPUT", "STORE"]


class AccessDenied(ResourceError):
    """The credentials are wrong, or do not allow this request."""


def split_url(url: str) -> tuple[str, str]:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return bucket, key


def connect(role: Role) -> "Connection":
    """Made once for each process, since a fork must not share sockets, and again when the variables change."""
    variables = frozenset(item for item in os.environ.items() if item[0].startswith(("AWS_", "DATAPIPE_")))
    return _connect(role, os.getpid(), variables)


@cache
def _connect(role: Role, _process: int, _variables: frozenset[tuple[str, str]]) -> "Connection":
    try:
        return Connection(role)
    except (exceptions.BotoCoreError, exceptions.ClientError, ValueError) as error:
        kind = TransientError if _may_pass(error) else ResourceError
        raise kind(f"The S3 settings for the {role.lower()} cannot be used: {error}") from None


class Connection:
    """Each setting comes from `DATAPIPE_ROLE_*`, else that role's profile, else `AWS_*`, else the usual profile."""

    def __init__(self, role: Role) -> None:
        own = f"DATAPIPE_{role}_"
        keys = [_variable(own + name) for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")]
        if bool(keys[0]) != bool(keys[1]):
            raise ValueError(f"set both {own}ACCESS_KEY_ID and {own}SECRET_ACCESS_KEY.")
        own_profile = _variable(f"{own}PROFILE")
        core = botocore.session.Session(profile=own_profile)
        session = boto3.Session(*keys, botocore_session=core)
        profile = core.get_scoped_config()
        services = core.full_config.get("services", {}).get(profile.get("services"), {})

        def setting(name: str, in_profile: str | None, *aws_names: str) -> str | None:
            shared = (in_profile if own_profile else None) or _variable(*aws_names) or in_profile
            return _variable(own + name) or shared

        region = setting("REGION", profile.get("region"), "AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1"
        endpoint = services.get("s3", {}).get("endpoint_url") or profile.get("endpoint_url")
        self._endpoint = setting("ENDPOINT_URL", endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
        # A role that is given credentials of its own uses them, whatever `AWS_SKIP_SIGNATURE` says.
        shared_skip = None if own_profile or keys[0] else _variable("AWS_SKIP_SIGNATURE")
        is_signed = (_variable(f"{own}SKIP_SIGNATURE") or shared_skip or "").lower() not in ("1", "true", "yes", "on")
        self._credentials = session.get_credentials() if is_signed else None
        if is_signed and not self._credentials:
            raise ValueError(
                f"there are no credentials. Set AWS_PROFILE or {own}PROFILE, or AWS_ACCESS_KEY_ID and "
                f"AWS_SECRET_ACCESS_KEY. For a public bucket, set {own}SKIP_SIGNATURE=true."
            )
        self._secrets = list(self._keys().values())
        self._regions: dict[str, str] = {}
        certificates = core.get_config_variable("ca_bundle") or ssl.get_default_verify_paths().cafile
        self.client = session.client(
            "s3", region, endpoint_url=self._endpoint, verify=certificates, config=_config(is_signed)
        )
        self.client.meta.events.register("before-sign.s3.PutObject", _send_body_at_once)
        self.client.meta.events.register("before-sign.s3.DeleteObjects", _add_content_md5)

    @contextmanager
    def errors(self, failure: str, missing: type[Exception]) -> Iterator[None]:
        """Raises `missing` for an object that does not exist. Each message starts with `failure`."""
        try:
            yield
        except exceptions.ClientError as error:
            code, message = (error.response.get("Error", {}).get(name) or "" for name in ("Code", "Message"))
            kind: type[Exception] = TransientError if _may_pass(error) else ResourceError
            # An input is gone with its bucket, but a store without its bucket must not pass for an empty one.
            if status_of(error) == 404 and (code != "NoSuchBucket" or missing is InputMissing):
                kind = missing
            elif status_of(error) == 403:
                kind = AccessDenied
            raise kind(f"{failure}: {self._without_secrets(message.rstrip('.'))[:300]} ({code}).") from None
        except exceptions.BotoCoreError as error:
            kind = TransientError if _may_pass(error) else ResourceError
            raise kind(f"{failure}: {self._without_secrets(str(error))[:300]}") from None

    def objects_below(self, bucket: str, prefix: str) -> Iterator[dict[str, Any]]:
        """Without the empty objects whose key ends in `/`, which only mark a folder."""
        for page in self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix):
            yield from (found for found in page.get("Contents", []) if found["Size"] or not found["Key"].endswith("/"))

    def download(self, url: str, start: int, end: int | None = None) -> Download:
        bucket, key = split_url(url)
        part = {"Range": f"bytes={start}-{end - 1 if end else ''}"} if start or end else {}
        found = self.client.get_object(Bucket=bucket, Key=key, **part)
        size = int(found["ContentRange"].rpartition("/")[2]) if part else found["ContentLength"]
        return Download(size, found.get("ETag", ""), _blocks(found["Body"]))

    def polars_options(self, bucket: str) -> dict[str, Any]:
        """polars reads `AWS_*` for whatever it is not told, so every setting is given, even at its default."""
        timeout = timeout_seconds()
        options: dict[str, Any] = {
            **self._keys(),
            "aws_region": self._region_of(bucket),
            "aws_skip_signature": str(not self._credentials).lower(),
            "timeout": "365d",
            "read_timeout": f"{timeout * 1000:.0f}ms",
            "retry_timeout_ms": int(timeout * 2000),
        }
        if self._credentials and os.environ.get("AWS_SESSION_TOKEN"):
            options.setdefault("aws_session_token", "")  # That token belongs to other keys.
        if endpoint := self._endpoint:
            if (self.client.meta.config.s3 or {}).get("addressing_style") == "virtual":
                endpoint = endpoint.replace("://", f"://{bucket}.", 1)
                options["aws_virtual_hosted_style_request"] = "true"
            options |= dict.fromkeys(["aws_endpoint_url", "aws_endpoint_url_s3"], endpoint.rstrip("/"))
            options["allow_http"] = str(endpoint.startswith("http://")).lower()
        return options

    def _region_of(self, bucket: str) -> str:
        """Our own client follows S3's redirect to the right region. Others must be told."""
        if bucket not in self._regions:
            with self.errors(f"s3://{bucket} cannot be reached", ResourceError):
                try:
                    answer = self.client.head_bucket(Bucket=bucket)
                except exceptions.ClientError as error:
                    if _may_pass(error):
                        raise
                    answer = error.response  # S3 names the region even when it denies access.
            headers = answer["ResponseMetadata"]["HTTPHeaders"]
            self._regions[bucket] = headers.get("x-amz-bucket-region") or self.client.meta.region_name
        return self._regions[bucket]

    def _keys(self) -> dict[str, str]:
        if not self._credentials:
            return {}
        now = self._credentials.get_frozen_credentials()
        keys = {"aws_access_key_id": now.access_key, "aws_secret_access_key": now.secret_key}
        return keys | ({"aws_session_token": now.token} if now.token else {})

    def _without_secrets(self, text: str) -> str:
        """A server may echo the credentials that it refuses."""
        for secret in self._secrets:
            text = text.replace(secret.strip(), "***")
        return " ".join(text.split())


def status_of(error: exceptions.ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def _blocks(body: Any) -> Generator[bytes, None, None]:
    try:
        with closing(body):
            yield from body.iter_chunks(1 << 16)
    except (exceptions.BotoCoreError, urllib3.exceptions.HTTPError) as error:
        raise Interrupted(f"the connection broke ({type(error).__name__})") from None


def _may_pass(error: Exception) -> bool:
    if isinstance(error, exceptions.ClientError):
        return status_of(error) in BUSY_STATUSES or error.response.get("Error", {}).get("Code") == "RequestTimeout"
    broken = exceptions.ConnectionError | exceptions.HTTPClientError | exceptions.IncompleteReadError
    return isinstance(error, broken) and "CERTIFICATE_VERIFY_FAILED" not in str(error)


def _variable(*names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def _config(is_signed: bool) -> Config:
    return Config(
        signature_version=None if is_signed else UNSIGNED,
        # Both limit a single socket operation, not the transfer. The first also covers sending.
        connect_timeout=timeout_seconds(),
        read_timeout=timeout_seconds(),
        # The other modes use up their tries within a second.
        retries={"mode": "legacy", "total_max_attempts": 5},
        # Many servers other than Amazon's refuse the newer checksums.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )


def _send_body_at_once(request: Any, **_: Any) -> None:
    """Waiting for `100 Continue` would double the round trips of a small write."""
    del request.headers["Expect"]


def _add_content_md5(request: Any, **_: Any) -> None:
    """Servers that lack the newer checksums demand this one."""
    del request.headers["Content-MD5"]
    request.headers["Content-MD5"] = base64.b64encode(
        hashlib.md5(request.body, usedforsecurity=False).digest()
    ).decode()
