"""A comparison's result, its version arithmetic and its three printed forms."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args

from heri_validation.markup import markdown_text, one_line, text_table

Bump = Literal["none", "patch", "minor", "major"]
BUMPS: tuple[Bump, ...] = get_args(Bump)
# In the order of a version's three numbers.
_PLACES: tuple[Bump, ...] = ("major", "minor", "patch")


@dataclass(frozen=True)
class Change:
    """`figures` has the message's numbers, and `rows` a few of the IDs concerned."""

    kind: str
    subject: str
    bump: Bump
    message: str
    figures: dict[str, Any] = field(default_factory=dict)
    rows: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        examples = f" [{', '.join(self.rows)}]" if self.rows else ""
        what = f"{self.kind} {self.subject}".strip()
        return f"{self.bump:<6}{one_line(f'{what}: {self.message}{examples}')}"


@dataclass(frozen=True)
class Side:
    name: str
    version: str
    rows: int
    synthetic: bool

    @property
    def numbers(self) -> list[int]:
        return list(map(int, self.version.split(".")))

    def __str__(self) -> str:
        return f"{self.name} {self.version} ({self.rows:,} rows{', synthetic' * self.synthetic})"


@dataclass(frozen=True)
class Diff:
    old: Side
    new: Side
    changes: list[Change]
    # What both versions have, but cannot be fetched for one of them.
    not_compared: list[str]

    @property
    def needed(self) -> Bump:
        return BUMPS[max((BUMPS.index(change.bump) for change in self.changes), default=0)]

    @property
    def declared(self) -> Bump | Literal["downgrade"]:
        if self.new.numbers < self.old.numbers:
            return "downgrade"
        for bump, old, new in zip(_PLACES, self.old.numbers, self.new.numbers, strict=True):
            if new != old:
                return bump
        return "none"

    @property
    def least_version(self) -> str:
        """The lowest version that the new one may have."""
        if self.needed == "none":
            return self.old.version
        place, old = _PLACES.index(self.needed), self.old.numbers
        return ".".join(map(str, [*old[:place], old[place] + 1, 0, 0][: len(old)]))

    @property
    def ok(self) -> bool:
        """Whether the declared version is high enough."""
        declared = self.declared
        return declared != "downgrade" and BUMPS.index(declared) >= BUMPS.index(self.needed)

    @property
    def summary(self) -> str:
        need = f"This needs a {self.needed} bump, to {self.least_version} or later."
        sentences = [
            need if self.needed != "none" else "Nothing changed that needs a new version.",
            f"The declared {self.new.version} is {'high enough' if self.ok else 'too low'}.",
        ]
        if self.not_compared:
            sentences += [f"Not compared, as it cannot be had: {', '.join(self.not_compared)}."]
        return " ".join(sentences)

    def find(self, kind: str, subject: str = "") -> Change | None:
        return next((c for c in self.changes if (c.kind, c.subject) == (kind, subject)), None)

    def to_dict(self) -> dict[str, Any]:
        verdict = ("ok", "needed", "declared", "least_version")
        return {name: getattr(self, name) for name in verdict} | asdict(self)

    def to_markdown(self) -> str:
        # This form gets posted in public, where it must not point at who asked to be forgotten.
        unnamed = "posts-removed" if self.find("metadata", "provenance.forgotten") else None
        rows = [
            (c.bump, c.kind, c.subject, c.message, "" if c.kind == unnamed else ", ".join(c.rows))
            for c in self.changes
        ]
        blocks = [
            f"## {markdown_text(f'From {self.old} to {self.new}')}",
            f"**{markdown_text(self.summary)}**",
            text_table(("Bump", "Change", "In", "What", "Examples"), rows),
        ]
        return "\n\n".join(filter(None, blocks))

    def __str__(self) -> str:
        return "\n".join([f"From {self.old} to {self.new}", *map(str, self.changes), self.summary])
