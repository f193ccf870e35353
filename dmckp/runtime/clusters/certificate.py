"""A key and a certificate for one run. Each end of every connection must show them."""

import datetime
from typing import Any

# Dask's `Security.temporary` starts at this second, so a host whose clock is behind refuses it. Dates protect
# nothing here: the key opens only this run's scheduler and workers, and is worthless once they stop.
_VALID_FROM = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_VALID_UNTIL = datetime.datetime(9999, 12, 31, 23, 59, 59, tzinfo=datetime.UTC)  # RFC 5280's "no expiry"


def new_security() -> Any:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
    from distributed import Security

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "dask-internal")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("dask-internal")]), critical=False)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_VALID_FROM)
        .not_valid_after(_VALID_UNTIL)
        .sign(key, hashes.SHA256())
    )
    pem = {
        "key": key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode(),
        "cert": certificate.public_bytes(Encoding.PEM).decode(),
    }
    roles = {f"tls_{role}_{part}": pem[part] for role in ("client", "scheduler", "worker") for part in pem}
    return Security(require_encryption=True, tls_ca_file=pem["cert"], **roles)
