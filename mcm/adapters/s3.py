"""A folder in an S3 store. Failures become one line that names the store and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore import exceptions as errors
from botocore.config import Config

from mcm.errors import UserError
from mcm.files import atomic_file

THREADS = 16

_CONFIG = Config(
    connect_timeout=4,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=THREADS,
    # Some S3-compatible stores reject boto3's default checksums.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_REFUSALS = {"403", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken"}


class S3Folder:
    def __init__(self, url: str, *, profile: str | None = None, **client_options: Any) -> None:
        """Whatever is not given comes from boto3's usual variables and files."""
        self.url = url.rstrip("/")
        self._bucket, _, self._prefix = f"{self.url}/".removeprefix("s3://").partition("/")
        try:
            session = boto3.Session(profile_name=profile)
            self._client = session.client("s3", config=_CONFIG, **client_options)
        except (errors.BotoCoreError, ValueError) as error:
            raise UserError(f"The settings for {url} do not work: {error}.") from error

    def names(self, start: str) -> list[str]:
        """Every object whose name, from this folder, begins with `start`."""
        with self._explained():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=self._prefix + start
            )
            keys = [item["Key"] for page in pages for item in page.get("Contents", ())]
        return [key.removeprefix(self._prefix) for key in keys]

    def has(self, name: str) -> bool:
        # Unlike a HEAD request, a listing tells a missing bucket from a missing object.
        return name in self.names(name)

    def read(self, name: str) -> bytes:
        with self._explained():
            response = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            return response["Body"].read()

    def download(self, name: str, file: Path) -> None:
        with self._explained(), atomic_file(file) as partial:
            self._client.download_file(self._bucket, self._prefix + name, str(partial))

    def upload(self, file: Path, name: str) -> None:
        """S3 swaps an object in whole, so an upload that is cut short leaves the old one."""
        with self._explained():
            self._client.upload_file(str(file), self._bucket, self._prefix + name)

    def delete(self, name: str) -> None:
        with self._explained():
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + name)

    def check_writable(self) -> None:
        with self._explained():
            self._client.put_object(Bucket=self._bucket, Key=self._prefix + "writable", Body=b"")
        self.delete("writable")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        store = f"the S3 store at {self._client.meta.endpoint_url}"
        try:
            yield
        except errors.NoCredentialsError as error:
            raise UserError(
                f"There are no keys for {self.url}. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            ) from error
        except errors.ConnectionError as error:
            raise UserError(f"Cannot reach {store}. Check its address.") from error
        except errors.ClientError as error:
            code = error.response["Error"].get("Code")
            if code == "NoSuchBucket":
                problem = f"There is no bucket '{self._bucket}' in {store}. Create it."
            elif code in _REFUSALS:
                problem = f"The keys for {self.url} were refused by {store} ({code}). Check them."
            else:
                problem = f"A request for {self.url} failed in {store}: {error}"
            raise UserError(problem) from error
        except (errors.BotoCoreError, Boto3Error) as error:
            raise UserError(f"A request for {self.url} failed in {store}: {error}") from error
