"""The server's address, API key and limits."""

from dataclasses import dataclass, field
from ipaddress import ip_address

from hybridmt.errors import InputError

API_KEY_VARIABLE = "HYBRIDMT_API_KEY"

_MAX_PORT = 65535
_BYTES_PER_MEGABYTE = 1 << 20
_MAX_BYTES_PER_CHARACTER = 12  # four UTF-8 bytes, percent-encoded
_REQUEST_OVERHEAD_BYTES = 1 << 16


def is_loopback_host(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address. It is not resolved."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class ServerSettings:
    """Where the server listens, and what it accepts. An invalid value raises `InputError`."""

    host: str = "127.0.0.1"
    port: int = 8080
    """0 lets the operating system choose a free port."""
    api_key: str | None = field(default=None, repr=False)
    """Required unless `host` is a loopback address."""
    max_characters: int = 100_000
    """The maximum amount of text in one request."""
    max_file_megabytes: int = 20
    max_queue_length: int = 256
    """The maximum number of requests that are being received, waiting or being translated."""

    def __post_init__(self) -> None:
        if not 0 <= self.port <= _MAX_PORT:
            raise InputError(f"the port {self.port} is out of range; specify 0 to {_MAX_PORT}")
        for option, value in self.limits.items():
            if value < 1:
                raise InputError(f"--{option.replace('_', '-')} is {value}; specify 1 or more")
        if self.api_key is not None and not (
            self.api_key and all("!" <= character <= "~" for character in self.api_key)
        ):
            raise InputError(
                "the API key must consist of printable ASCII characters, without spaces;"
                " generate one with 'openssl rand -hex 24'"
            )
        if self.api_key is None and not is_loopback_host(self.host):
            raise InputError(
                f"the address {self.host!r} is not a loopback address, so the server needs an API"
                f" key; set the environment variable {API_KEY_VARIABLE}"
            )

    @property
    def limits(self) -> dict[str, int]:
        """The configurable limits, by field name."""
        return {
            "max_characters": self.max_characters,
            "max_file_megabytes": self.max_file_megabytes,
            "max_queue_length": self.max_queue_length,
        }

    @property
    def max_text_request_bytes(self) -> int:
        """The size of a URL or a body that can hold `max_characters` in any protocol."""
        return self.max_characters * _MAX_BYTES_PER_CHARACTER + _REQUEST_OVERHEAD_BYTES

    @property
    def max_file_bytes(self) -> int:
        """The maximum size of an uploaded file."""
        return self.max_file_megabytes * _BYTES_PER_MEGABYTE

    @property
    def max_file_request_bytes(self) -> int:
        """The size of a multipart body that can hold `max_file_bytes`."""
        return self.max_file_bytes + _REQUEST_OVERHEAD_BYTES
