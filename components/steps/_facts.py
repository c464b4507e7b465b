import pulumi

from gpu_platform._ledger import storage
from gpu_platform.cluster import client
from gpu_platform.data import trees

from . import base


class _Inputs(base._Reach):
    stack: str
    key: str
    # The component's part of `model.Facts`, as a tree.
    facts: trees.Tree


class FactsProvider(base.RepeatableProvider[_Inputs]):
    def run(self, props: _Inputs) -> base.Props:
        # An update with nothing to record is spared this import, which takes a tenth of a second.
        from gpu_platform.runs import _ledger_updates as updates

        updates.settle(base.connect(props), props["stack"], props["key"], props["facts"])
        return {}

    def still_done(self, props: _Inputs) -> bool:
        ledger = storage.read(base.connect(props), props["stack"])
        return ledger is not None and ledger.facts.part(props["key"]) == props["facts"]


class Facts(base.Step, module="gpu-platform", name="Facts"):
    """Records in the ledger that one component's settings are in force.

    It is a resource because only the engine knows whether an update is whole: one with `--target` leaves it out.
    """

    def __init__(
        self, key: str, facts: trees.Tree, stack: str, access: client.Access, opts: pulumi.ResourceOptions
    ) -> None:
        props: _Inputs = {**base.access_props(access), "stack": stack, "key": key, "facts": facts}
        super().__init__(FactsProvider(), key, props, opts)
