import base64
import gzip

import pytest

from gpu_platform.charts import content
from gpu_platform.cluster import helm_records
from gpu_platform.data import documents
from gpu_platform.problems import errors

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("text", "value"),
    [("yes", "yes"), ("010", 8), ("1e3", 1000.0), ("1:30", "1:30"), ("580.126.20", "580.126.20"), ("~", None)],
)
def test_scalars_resolve_as_in_pulumi(text, value):
    assert documents.load(f"key: {text}") == {"key": value}


def test_manifests_keep_yaml_1_1_booleans_and_a_bare_equals_sign():
    assert documents.load_manifests("a: yes\nb: [=]\n---\n") == [{"a": True, "b": ["="]}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    (tmp_path / "f").write_bytes("a: é\r\nb: 1\r\n".encode(encoding))
    assert documents.read_mapping(tmp_path / "f") == {"a": "é", "b": 1}


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        pytest.param(b"a: 1\na: 2\n", "line 2: the key 'a' is given twice", id="duplicate"),
        pytest.param(b"password: 'hunter2\n", "line 2", id="syntax"),
        pytest.param(b"a: \xe9\n", "not UTF-8", id="latin-1"),
        pytest.param(b"# nothing\n", "it is empty", id="empty"),
        pytest.param("a: 1\nb:\u00a02\n".encode(), "line 2 has a no-break space", id="no-break space"),
        pytest.param(b"- a\n", "not a mapping", id="list"),
        pytest.param(b"[" * 100, "nests deeper", id="deep"),
        pytest.param(b"a: &a [*a]", "nest deeper", id="recursive"),
        pytest.param(LAUGHS.encode(), "expands to more than", id="aliases"),
        pytest.param(b"#" * 2**21, "larger than", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_never_quoted(tmp_path, data, reason):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(errors.RefusedError, match=reason) as refused:
        documents.read_mapping(tmp_path / "f")
    assert "hunter2" not in str(refused.value)


def test_a_charts_values_have_the_same_limits():
    chart = content.Content({"Chart.yaml": b"name: c", "values.yaml": LAUGHS.encode()})
    with pytest.raises(errors.FetchError, match="expands to more than"):
        _ = chart.defaults


@pytest.mark.parametrize("body", [b"[" * 10**5, b'{"name": "' + b"a" * 2000], ids=["deep", "large"])
def test_a_helm_record_beyond_the_limits_is_refused(monkeypatch, body):
    monkeypatch.setattr(helm_records, "MAX_BYTES", 1000 if b"name" in body else 10**6)
    packed = base64.b64encode(base64.b64encode(gzip.compress(body)))
    with pytest.raises(errors.PlatformError, match="not a readable Helm record"):
        helm_records.decode({"metadata": {"namespace": "n", "name": "r"}, "data": {"release": packed}})
