"""Raw config with one entry for each component, though add-ons are nested a level deeper than the rest."""

from ..data import trees
from . import _table


def flat(config: trees.Tree) -> trees.Tree:
    """Return the config with a key `addons.NAME` for each add-on, in place of `addons`."""
    found: trees.Tree = {}
    for key, value in config.items():
        if key == _table.ADDONS and isinstance(value, dict):
            found |= {_table.addon(name).key: settings for name, settings in value.items()}
        else:
            found[key] = value
    return found


def nested(entries: trees.Tree) -> trees.Tree:
    """Undo `flat`, by putting each add-on back under `addons`."""
    config: trees.Tree = {}
    for key, value in entries.items():
        if _table.is_addon(key):
            config.setdefault(_table.ADDONS, {})[key.partition(".")[2]] = value
        else:
            config[key] = value
    return config


def replaced(config: trees.Tree, key: str, settings: trees.Tree) -> trees.Tree:
    return nested(flat(config) | {key: settings})


def addons(config: trees.Tree) -> list[str]:
    """Return the key of each add-on in the config."""
    return list(filter(_table.is_addon, flat(config)))
