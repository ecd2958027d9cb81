"""What the index holds about a repository: outlines of its files, with loose words in place of their bodies."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

DOC_LENGTH = 600

_TEST = re.compile(r"(^|/)(tests?/|__tests__/|test_)|(_test|\.test|\.spec|Tests?)\.\w+$")


def _relative(path: str) -> str:
    if not path.isprintable() or {"", ".", ".."} & set(path.split("/")):
        raise ValueError("write it relative to the repository, as src/app.py")
    return path


FilePath = Annotated[str, Field(max_length=512), AfterValidator(_relative)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{8,32}$")]
Count = Annotated[int, Field(ge=0, le=2**31)]


class DefinitionKind(StrEnum):
    CLASS = "class"
    INTERFACE = "interface"
    TYPE = "type"
    FUNCTION = "function"
    METHOD = "method"
    CONSTANT = "constant"


class Definition(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: DefinitionKind
    name: str = Field(description="With its owners, as Router.add_route.")
    line: Count
    signature: str
    doc: str = ""
    uses: str = Field("", description="The distinct identifiers in its body, with spaces between.")
    words: str = Field("", description="Distinct words of the comments and strings in its body, sorted.")
    digest: Digest = Field(description="Changes when its source does.")

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def is_minor(self) -> bool:
        """Private, or only a constant."""
        private = self.short_name.startswith(("_", "#")) or self.signature.startswith("private ")
        return private or self.kind == DefinitionKind.CONSTANT


class Module(BaseModel):
    """The outline of one file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    path: FilePath
    language: str = Field(pattern="^[a-z+#]{1,20}$")
    digest: Digest = Field(description="Changes when the file does.")
    tokens: Count = Field(description="The size of the source.")
    modified: int = Field(ge=0, le=2**33, description="Seconds since 1970.")
    doc: str = ""
    uses: str = Field("", description="The distinct identifiers outside its definitions.")
    imports: tuple[str, ...] = ()
    definitions: tuple[Definition, ...] = ()

    @property
    def is_test(self) -> bool:
        return _TEST.search(self.path) is not None


class FileAction(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    RENAMED = "renamed"
    REMOVED = "removed"


@dataclass(frozen=True)
class FileChange:
    at: datetime
    action: FileAction
    path: str
    detail: str
    """The old path, and the definitions that came, changed or went."""


@dataclass(frozen=True)
class Repository:
    scope: str
    files: int
    definitions: int
    tokens: int
    indexed: datetime
    unembedded: int
    """Files that cannot be found by meaning yet."""


def first_sentence(doc: str, most: int = 160) -> str:
    paragraph = " ".join(doc.split("\n\n", 1)[0].split())
    sentence, stop, _ = paragraph.partition(". ")
    return clip(sentence + stop.strip(), most)


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3].rstrip() + "..."
