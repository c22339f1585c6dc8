"""A real S3 API on loopback, from moto."""

import threading
from contextlib import contextmanager

KEY = "testing"


@contextmanager
def s3_server():
    """The endpoint of a server with an empty `bucket`, a client of it, and the requests that it gets."""
    import boto3
    from moto.s3.models import s3_backends
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    # All servers of a process share their buckets.
    s3_backends.reset()
    application = create_backend_app("s3")
    requests = []

    def record(environ, respond):
        requests.append((environ["REQUEST_METHOD"], environ["PATH_INFO"], environ.get("HTTP_RANGE")))
        return application(environ, respond)

    server = make_server("127.0.0.1", 0, record, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.port}"
    client = boto3.client(
        "s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id=KEY, aws_secret_access_key=KEY
    )
    client.create_bucket(Bucket="bucket")
    try:
        yield endpoint, client, requests
    finally:
        server.shutdown()
