import json
import os
from dataclasses import dataclass

import pytest
from machines import JARS, SERVERS, SPREAD, free_ports, listens, running
from pyarrow import fs
from toys import predict, save

# This process's own Spark gets GraphFrames as a user of `tlsm` would give it.
_GRAPHFRAMES = ",".join(map(str, JARS.glob("graphframes-*.jar")))
os.environ["PYSPARK_SUBMIT_ARGS"] = f"--jars {_GRAPHFRAMES} pyspark-shell"


@pytest.fixture(scope="session")
def local_run(spark, source, tmp_path_factory):
    run = tmp_path_factory.mktemp("local")
    predict(spark, source, run, SPREAD)
    return run


@dataclass
class ObjectStore:
    """An S3 server whose bucket `tlsm` has the test's posts under `posts/`."""

    endpoint: str
    key: str = "test-key-7c1d"
    secret: str = "test-secret-93be40"

    @property
    def files(self):
        return fs.S3FileSystem(
            access_key=self.key,
            secret_key=self.secret,
            region="us-east-1",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )

    @property
    def credentials(self):
        return {"AWS_ACCESS_KEY_ID": self.key, "AWS_SECRET_ACCESS_KEY": self.secret}

    @property
    def properties(self):
        settings = {
            "endpoint": self.endpoint,
            "endpoint.region": "us-east-1",
            "path.style.access": "true",
            # The usual chain of providers ends at a cloud's metadata service.
            "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        }
        return [f"spark.hadoop.fs.s3a.{name}={value}" for name, value in settings.items()]

    def upload(self, name, content):
        with self.files.open_output_stream(f"tlsm/{name}") as stream:
            stream.write(content)

    def download(self, name, folder):
        folder.mkdir()
        fs.copy_files(f"tlsm/{name}", str(folder), source_filesystem=self.files)
        return folder


@pytest.fixture(scope="session")
def s3(source, tmp_path_factory):
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    folder = tmp_path_factory.mktemp("s3")
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    store = ObjectStore(f"http://127.0.0.1:{ports['s3.port']}")
    keys = [{"accessKey": store.key, "secretKey": store.secret}]
    identity = {"name": "test", "credentials": keys, "actions": ["Admin"]}
    options = {
        **ports,
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 16,
        "volume.max": 32,
        "volume.minFreeSpace": "100MiB",
        "s3": "true",
        "s3.port.iceberg": 0,
        "s3.config": save(folder / "s3.json", json.dumps({"identities": [identity]})),
    }
    command = [SERVERS / "weed", "server", *(f"-{name}={one}" for name, one in options.items())]
    with running(command, folder) as server:
        server.wait_until(lambda: listens(ports["s3.port"]))
        store.files.create_dir("tlsm")
        store.upload("posts/posts.jsonl", source.read_bytes())
        yield store
