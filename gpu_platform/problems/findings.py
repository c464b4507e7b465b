"""One thing that is wrong with a config or an upgrade, in words a user can act on."""

import dataclasses
from collections.abc import Callable
from typing import Literal

Severity = Literal["error", "warning"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Finding:
    """A fault or a risk, with the config key behind it. An error refuses the update, and a warning does not."""

    id: str
    key: str
    # A sentence with a subject. It follows the key and a colon, so it has no capital and no full stop.
    found: str
    # The values that would be accepted. It stays empty where `found` and `next_step` already say that.
    allowed: str = ""
    # Whole sentences that name the real keys and commands, or one command to paste.
    next_step: str
    severity: Severity = "error"
    # What it is about, and the transition as `from..to` or `@version`. Only a finding that has one can be waived.
    subject: str | None = None
    # The version that the token is for, where the subject names no transition. The verdict fills it in.
    at: str | None = None
    # Other ways in which its token is or was printed, with a secret's text masked in it.
    spellings: tuple[str, ...] = dataclasses.field(default=(), repr=False, compare=False)

    @property
    def token(self) -> str | None:
        """The entry of `allow` that waives this finding and no later one, or None if it cannot be waived."""
        if not self.subject or self.severity != "error":
            return None
        return f"{self.id}:{self.subject}@{self.at}" if self.at else f"{self.id}:{self.subject}"

    @property
    def message(self) -> str:
        lines = [f"{self.key}: {self.found}."]
        if self.allowed:
            lines.append(f"Allowed: {self.allowed}.")
        lines.append(f"Next: {self.next_step}")
        if self.token:
            lines.append(f"To go ahead regardless, add to `allow`: {self.token}")
        return "\n  ".join(lines)

    def scrubbed(self, scrub: Callable[[str], str]) -> "Finding":
        return dataclasses.replace(
            self,
            found=scrub(self.found),
            allowed=scrub(self.allowed),
            next_step=scrub(self.next_step),
            subject=self.subject and scrub(self.subject),
        )

    def as_json(self) -> dict[str, str]:
        return {"id": self.id, "severity": self.severity, "key": self.key, "message": self.message}

    def __str__(self) -> str:
        return f"[{self.id}] {self.message}"
