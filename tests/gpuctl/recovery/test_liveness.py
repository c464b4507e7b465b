import datetime
import os
import socket

import pytest

from gpuctl.recovery import liveness

HERE, NOW = socket.gethostname(), datetime.datetime.now(datetime.UTC)


@pytest.mark.parametrize(
    ("lock", "may_be_alive"),
    [
        pytest.param(liveness.Lock(HERE, os.getpid(), NOW), True, id="it runs"),
        pytest.param(liveness.Lock("elsewhere", 2**22 + 1, NOW), True, id="another machine"),
        pytest.param(liveness.Lock(HERE, 2**22 + 1, NOW), False, id="it is gone"),
        pytest.param(liveness.Lock(HERE, os.getpid(), NOW - datetime.timedelta(days=1)), False, id="a reused number"),
    ],
)
def test_a_locks_holder(lock, may_be_alive):
    assert bool(lock.doubt) == may_be_alive
