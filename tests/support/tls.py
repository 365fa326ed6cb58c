"""A certificate for 127.0.0.1 that is its own authority."""

import ssl
import subprocess
from pathlib import Path

from tests.support.daemon import Daemon, write_token


def make_certificate(folder: Path, name: str = "the authority") -> tuple[Path, Path]:
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    address = "-addext", "subjectAltName=IP:127.0.0.1"
    command = ["openssl", *options.split(), *address, "-keyout", str(key), "-out", str(certificate)]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class SecureDaemon(Daemon):
    """With TLS and a token. `environment` is what a client needs."""

    def __init__(self, root: Path, *flags: str) -> None:
        certificate, key = make_certificate(root)
        write_token(root / "token", "s3cret\n")
        secure = (
            f"--tls-certificate={certificate}",
            f"--tls-key={key}",
            f"--token-file={root}/token",
        )
        super().__init__(root, *secure, *flags)
        self.tls = ssl.create_default_context(cafile=certificate)
        self.headers = {"Authorization": "Bearer s3cret"}
        self.environment = {
            "TOMOD_URL": self.url,
            "TOMOD_CA_FILE": str(certificate),
            "TOMOD_TOKEN": "s3cret",
        }
