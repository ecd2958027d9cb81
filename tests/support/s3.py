"""A real S3 server (SeaweedFS) on loopback, behind a relay that a test can cut."""

import json
import os
import secrets
import select
import socket
import socketserver
import threading
import time
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from gateway.system.child import Child
from tests.support.programs import need

BUCKET = "memories"


def _free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Relay(socketserver.ThreadingTCPServer):
    """Passes TCP through to a port. While it is cut, it holds connections open and answers nothing."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.endpoint = f"http://127.0.0.1:{self.server_address[1]}"
        self._target = target
        self._open = threading.Event()
        self._open.set()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def down(self):
        self._open.clear()

    def up(self):
        self._open.set()

    def close(self):
        self.up()
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self._target)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not self._open.is_set():
                    self._open.wait()
                    return
                if not (data := source.recv(1 << 16)):
                    return
                (server if source is client else client).sendall(data)

    def handle_error(self, request, client_address):
        """Killed clients reset their connections, which is no news."""


class S3Server:
    def __init__(self, folder):
        self._folder = folder
        self._ports = _free_ports(8)
        self._relays = []
        self.endpoint = f"http://127.0.0.1:{self._ports[6]}"
        self.environment = self.isolation()

    @staticmethod
    def isolation():
        """Made-up keys, and no way for a client to look for real ones."""
        return {
            "AWS_ACCESS_KEY_ID": secrets.token_hex(8),
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
        }

    def __enter__(self):
        self._weed = Child(self._command(), restart=False)
        self._weed.start()
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name="us-east-1",
            aws_access_key_id=self.environment["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.environment["AWS_SECRET_ACCESS_KEY"],
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )
        self._wait_for_bucket()
        self._relay = self.relay()
        return self

    def __exit__(self, *_):
        for relay in self._relays:
            relay.close()
        self.client.close()
        self._weed.stop(grace=0)

    def relay(self):
        """Another way in, so that one gateway can be cut off while another is not."""
        self._relays.append(Relay(self._ports[6]))
        return self._relays[-1]

    def url(self, prefix=None, through=None):
        endpoint = (through or self._relay).endpoint
        return f"s3://{BUCKET}/{prefix or secrets.token_hex(4)}?endpoint={endpoint}"

    def keys(self, url):
        prefix = urlsplit(url).path.strip("/") + "/"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return [each["Key"] for page in pages for each in page.get("Contents", ())]

    def down(self):
        self._relay.down()

    def up(self):
        self._relay.up()

    def _command(self):
        data = self._folder / "weed"
        data.mkdir(parents=True)
        keys = {
            "accessKey": self.environment["AWS_ACCESS_KEY_ID"],
            "secretKey": self.environment["AWS_SECRET_ACCESS_KEY"],
        }
        identity = {"name": "test", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (data / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("master", "volume", "filer", "s3")
        flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        return [
            need("weed"),
            "server",
            f"-dir={data}",
            # The default is the machine's outside address.
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=256",
            "-volume.max=40",
            "-s3",
            "-s3.port.iceberg=0",
            f"-s3.config={data / 's3.json'}",
            f"-filer.localSocket={data / 'f.sock'}",
            f"-s3.localSocket={data / 's.sock'}",
            *(f"{flag}={port}" for flag, port in zip(flags, self._ports, strict=True)),
        ]

    def _wait_for_bucket(self):
        deadline = time.monotonic() + 120
        while True:
            try:
                if not self.client.list_buckets()["Buckets"]:
                    self.client.create_bucket(Bucket=BUCKET)
                # One of the first objects waits up to 15 s for volumes, which would look like an outage.
                for _ in range(8):
                    self.client.put_object(Bucket=BUCKET, Key="warm", Body=b"x" * 4096)
                return
            except (BotoCoreError, ClientError):
                if time.monotonic() > deadline or self._weed.wait(0.1):
                    raise
