"""Replies that no sandbox gives, since none runs a webhook. Their wording is the API server's."""

import pytest

from gpu_platform.cluster import _replies
from gpu_platform.problems import errors


@pytest.mark.parametrize(
    ("status", "message", "outcome"),
    [
        (400, 'admission webhook "a.example.com" denied the request: no', "denied"),
        (500, 'admission webhook "a.example.com" denied the request without explanation', "denied"),
        (400, 'admission webhook "a.example.com" does not support dry run', "unknown"),
        (500, 'Internal error occurred: failed calling webhook "a.example.com": connection refused', "unknown"),
        (429, "Too many requests, please try again later.", "unknown"),
        (None, "Cannot reach the cluster", "unknown"),
    ],
)
def test_only_a_verdict_counts_as_one(status, message, outcome):
    reply = _replies.of(errors.ClusterError("POST /path", status, {"message": message}))
    assert (reply.outcome, reply.message) == (outcome, message)
