import pytest

from gpuctl.history import rollback

ONE, TWO = {"version": "1.0.0"}, {"version": "2.0.0"}
EARLIER = {"certManager": ONE, "addons": {"a": ONE, "gone": ONE}}
TODAY = {"certManager": TWO, "addons": {"a": TWO, "new": TWO}}


@pytest.mark.parametrize(
    ("only", "cert_manager", "addons"),
    [
        (None, ONE, {"a": ONE, "gone": ONE}),
        ("addons", TWO, {"a": ONE, "gone": ONE}),
        ("addons.a", TWO, {"a": ONE, "new": TWO}),
        ("addons.new", TWO, {"a": TWO}),
        ("addons.gone", TWO, {"a": TWO, "new": TWO, "gone": ONE}),
        ("certManager", ONE, {"a": TWO, "new": TWO}),
    ],
)
def test_what_goes_back(only, cert_manager, addons):
    assert rollback.restored(TODAY, EARLIER, only) == {"certManager": cert_manager, "addons": addons}


@pytest.mark.parametrize("only", [None, "addons", "addons.a"])
def test_todays_upgrade_crd_stays(only):
    today = {"addons": {"a": TWO | {"upgradeCRD": False}}}
    assert rollback.restored(today, EARLIER, only, in_force=today)["addons"]["a"] == ONE | {"upgradeCRD": False}
