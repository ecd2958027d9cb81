"""A replica in an S3-compatible store. Credentials come from the usual AWS variables, files or role."""

import os
import re
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import md5
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from gateway.domain.errors import Invalid, Unavailable
from gateway.replication.backends.interface import Refused, Role
from gateway.settings import Settings

_FORM = "Write it as s3://bucket/prefix, and if need be add ?endpoint=https://host&region=name."
_CONDITION_FAILED = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"}
_KEYS = (
    "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list, read, write and delete there."
)
_REMEDIES = {
    "NoSuchBucket": "Create the bucket, or correct its URL.",
    "AccessDenied": _KEYS,
    "InvalidAccessKeyId": _KEYS,
    "SignatureDoesNotMatch": _KEYS,
    "NoCredentialsError": _KEYS,
    "PartialCredentialsError": _KEYS,
}
_PROBE = "conditional-write-probe"
# Cloudflare R2 takes one write to a key each second, and boto3 does not wait that long.
_PAUSES_WHEN_THROTTLED = (1.0, 1.0)


class S3Backend:
    def __init__(self, url: str, settings: Settings, role: Role) -> None:
        self._role = role
        self._bucket, self._prefix, options = _parse(url)
        self._endpoint = (
            options.get("endpoint")
            or settings.replica_endpoint
            or os.environ.get("AWS_ENDPOINT_URL_S3")
            or os.environ.get("AWS_ENDPOINT_URL")
        )
        self._region = options.get("region") or settings.replica_region
        self._path_style = options.get("force-path-style", "true" if self._endpoint else "") == "true"
        self._conditional = settings.replica_lease
        self._quote_etags = True
        # A bucket's policy may refuse every write that does not name its KMS key.
        kms_key = settings.replica_sse_kms_key
        self._encryption = {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": kms_key} if kms_key else {}
        self._timeout = max(settings.replica_timeout.total_seconds(), 1)
        options |= {"endpoint": self._endpoint or "", "region": self._region or ""}
        query = urlencode(sorted(option for option in options.items() if option[1]), safe=":/")
        self.url = f"s3://{self._bucket}/{quote(self._prefix)}".rstrip("/") + (query and f"?{query}")

    def read(self, name: str) -> tuple[bytes, str] | None:
        with self._explained():
            try:
                found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            except self._client.exceptions.NoSuchKey:
                return None
            return found["Body"].read(), found["ETag"]

    def compare_and_swap(self, name: str, content: bytes, version: str | None) -> str | None:
        if self._conditional and version:
            return self._put(name, content, IfMatch=version if self._quote_etags else version.strip('"'))
        if self._conditional:
            return self._put(name, content, IfNoneMatch="*")
        found = self.read(name)
        return self._put(name, content) if (found and found[1]) == version else None

    def check_conditional_writes(self) -> None:
        if not self._conditional:
            return
        # The first may rightly succeed, once in a replica's life.
        if self._probe(None) and self._probe(None):
            raise self._unsupported()
        self._choose_etag_form()
        if self._probe(f'"{"0" * 32}"'):
            raise self._unsupported()

    def check_mounted(self, name: str) -> None:
        """A bucket that is away fails every request."""

    def device_id(self) -> int:
        return 0

    def folders(self) -> list[str]:
        with self._explained():
            pages = self._pages("list_objects_v2", Prefix=self._prefix, Delimiter="/")
            found = [each["Prefix"] for page in pages for each in page.get("CommonPrefixes", ())]
        return [prefix.removeprefix(self._prefix).rstrip("/") for prefix in found]

    def remove(self, folder: str, *, versions: bool = False) -> None:
        prefix = f"{self._prefix}{folder}/"
        with self._explained():
            # One at a time: stores disagree on the checksum that a bulk delete must carry.
            for page in self._pages("list_objects_v2", Prefix=prefix):
                for each in page.get("Contents", ()):
                    self._client.delete_object(Bucket=self._bucket, Key=each["Key"])
            for each in self._versions(prefix) if versions else ():
                self._client.delete_object(Bucket=self._bucket, Key=each["Key"], VersionId=each["VersionId"])

    def litestream_config(self, folder: str) -> dict[str, object]:
        path = (self._prefix + folder).rstrip("/")
        config: dict[str, object] = {"type": "s3", "bucket": self._bucket, "path": path}
        if self._region:
            config["region"] = self._region
        if self._endpoint:
            config |= {"endpoint": self._endpoint, "region": self._client.meta.region_name}
        return config | {"force-path-style": self._path_style}

    def ltx_files(self, folder: str, level: int, *, after: str) -> list[str]:
        return self._list(f"{self._prefix}{folder}/{level:04x}/", after)

    def files(self) -> list[str]:
        return self._list(self._prefix)

    def upload(self, name: str, source: Path) -> None:
        with source.open("rb") as file, self._explained():
            self._client.upload_fileobj(file, self._bucket, self._prefix + name)

    def delete(self, name: str) -> None:
        with self._explained():
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def _list(self, prefix: str, after: str = "") -> list[str]:
        start = {"StartAfter": prefix + after} if after else {}
        with self._explained():
            pages = self._pages("list_objects_v2", Prefix=prefix, Delimiter="/", **start)
            found = [each for page in pages for each in page.get("Contents", ())]
        return [each["Key"].removeprefix(prefix) for each in found if each["Size"]]

    def _probe(self, version: str | None) -> bool:
        return self.compare_and_swap(_PROBE, b"probe", version) is not None

    def _choose_etag_form(self) -> None:
        """Find the form in which If-Match accepts a correct ETag. Some stores refuse the standard quotes."""
        before = self.read(_PROBE)
        for quoted in (True, False):
            self._quote_etags = quoted
            if before and self._probe(before[1]):
                return
        self._quote_etags = True
        if not before or before != self.read(_PROBE):
            raise Unavailable(f"Another gateway is starting on {self.url}. Try again.")
        raise self._unsupported("refuses correct")

    @cached_property
    def _client(self) -> Any:
        import boto3
        from botocore.config import Config

        config = Config(
            connect_timeout=self._timeout,
            read_timeout=self._timeout,
            retries={"mode": "standard", "total_max_attempts": 2},
            s3={"addressing_style": "path" if self._path_style else "virtual"},
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        session = boto3.Session(region_name=self._region)
        region = session.region_name or os.environ.get("AWS_REGION") or "us-east-1"
        return session.client("s3", endpoint_url=self._endpoint, region_name=region, config=config)

    def _put(self, name: str, content: bytes, **condition: str) -> str | None:
        # Without a checksum, SeaweedFS stores an empty object if the sender dies between headers and body.
        checksum = b64encode(md5(content, usedforsecurity=False).digest()).decode()
        headers = condition | self._encryption | {"ContentMD5": checksum}
        key, pauses = self._prefix + name, list(_PAUSES_WHEN_THROTTLED)
        with self._explained():
            while True:
                try:
                    reply = self._client.put_object(Bucket=self._bucket, Key=key, Body=content, **headers)
                    return str(reply["ETag"])
                except self._client.exceptions.ClientError as error:
                    if _code(error) in _CONDITION_FAILED:
                        return None
                    if condition and _code(error) == "NotImplemented":
                        raise self._unsupported() from None
                    if error.response["ResponseMetadata"]["HTTPStatusCode"] != 429 or not pauses:
                        raise
                time.sleep(pauses.pop())

    def _versions(self, prefix: str) -> list[dict[str, str]]:
        try:
            pages = list(self._pages("list_object_versions", Prefix=prefix))
        except self._client.exceptions.ClientError as error:
            if _code(error) != "NotImplemented":
                raise
            return []
        return [
            each for page in pages for kind in ("Versions", "DeleteMarkers") for each in page.get(kind, ())
        ]

    def _pages(self, operation: str, **arguments: str) -> Any:
        return self._client.get_paginator(operation).paginate(Bucket=self._bucket, **arguments)

    def _unsupported(self, fault: str = "ignores") -> Refused:
        return Refused(
            f"The store behind {self.url} {fault} conditional writes, so no lease can keep a second gateway"
            " out. Use another store, or set MEMORY_GATEWAY_REPLICA_LEASE=false and never run two."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError, ValueError) as error:
            code = _code(error)
            remedy = _REMEDIES.get(code, "Check the network, the endpoint and the region.")
            raise Unavailable(f"Cannot reach the {self._role} {self.url}: {code}. {remedy}") from None


def _code(error: Exception) -> str:
    """Return an error's code. The store's message is left out, since it may quote a key."""
    response = getattr(error, "response", None) or {}
    return str(response.get("Error", {}).get("Code") or type(error).__name__)


def _parse(url: str) -> tuple[str, str, dict[str, str]]:
    try:
        parts = urlsplit(url)
    except ValueError:
        raise Invalid(f"The S3 URL is malformed. {_FORM}") from None
    if "@" in parts.netloc + parts.query or ":" in parts.netloc:
        raise Invalid(f"The S3 URL may hold no key or port. {_FORM} Keys go in the AWS_ variables.")
    options = {
        key.replace("forcePathStyle", "force-path-style"): value for key, value in parse_qsl(parts.query)
    }
    if not re.fullmatch(r"[\w.-]+", parts.netloc) or options.keys() - {
        "endpoint",
        "region",
        "force-path-style",
    }:
        raise Invalid(f"The S3 URL has no bucket, or an unknown option. {_FORM}")
    if not options.get("endpoint", "https://").startswith(("http://", "https://")):
        raise Invalid(f"The S3 endpoint must start with https:// or http://. {_FORM}")
    steps = [step for step in unquote(parts.path).split("/") if step]
    if {".", ".."} & set(steps):
        raise Invalid(f"The S3 prefix may not hold . or .. as a step. {_FORM}")
    return parts.netloc, "".join(f"{step}/" for step in steps), options
