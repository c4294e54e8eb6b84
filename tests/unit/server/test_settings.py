import pytest

from hybridmt.errors import InputError
from hybridmt.server.settings import ServerSettings


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example"])
def test_other_address_than_loopback_needs_a_key(host):
    with pytest.raises(InputError, match="HYBRIDMT_API_KEY"):
        ServerSettings(host)
    assert "secret" not in repr(ServerSettings(host, api_key="secret"))


@pytest.mark.parametrize(
    "values", [{"port": 70_000}, {"max_queue_length": 0}, {"api_key": ""}, {"api_key": "a b"}]
)
def test_invalid_value_is_refused(values):
    with pytest.raises(InputError):
        ServerSettings(**values)
