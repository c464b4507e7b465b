"""What every page's model is made of."""

import pydantic
from pydantic import alias_generators


class Facts(pydantic.BaseModel):
    """The base of the catalog's models. A key that no field has is an error, so a misspelt fact cannot go unread."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, alias_generator=alias_generators.to_camel, defer_build=True
    )


class Sourced(Facts):
    source: str
