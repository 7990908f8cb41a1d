"""What each system that grants access tells the queries: Kubernetes, each cloud, and CI."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, Protocol

from typing_extensions import Self

from kubeauth.check.answers import YES, Answer
from kubeauth.check.graph import Graph
from kubeauth.check.queries.subjects import Subject
from kubeauth.check.resources import InputError, Position, Resource

Keys = tuple[tuple[str, tuple[str, ...]], ...]
BECOME = "become"
"""The action of a question whose target is a subject."""


class Reason(NamedTuple):
    """One line of a path, such as "RoleBinding shop/api gives it the Role shop/reader"."""

    text: str
    resource: Resource | None = None
    """The one to change, to take the access away."""

    @property
    def position(self) -> Position | None:
        return self.resource.location if self.resource else None


class Step(NamedTuple):
    """`source` has all the access of `target`."""

    source: Subject
    target: Subject
    reason: Reason
    """It goes on from the source: "can create pods in shop", "is in the group dev". Empty adds no line."""
    answer: Answer = YES
    """A step that is shown not to hold is dropped."""
    is_direct: bool = False
    """It need do nothing for that, as the member of a group. Otherwise it must first become the target."""


class Holder(NamedTuple):
    """A subject that has the access which was asked about, in its own right."""

    subject: Subject
    answer: Answer
    path: Sequence[Reason]


@dataclass(frozen=True)
class Right:
    """Something that a subject may do in its own right. Each realm has a subclass.

    Two that are equal give the same access, also if they come from two graphs. So what is compared holds
    nothing of the form that it was written in, and nothing that differs between two reads.
    """

    actions: tuple[str, ...]
    """Sorted. They may have wildcards."""
    resource: str
    """With its namespace or scope, such as "secrets in shop"."""
    _: KW_ONLY
    realm: str
    condition: str = ""
    """What narrows it, such as "except s3:DeleteObject" or "if aws:SourceVpc is vpc-1"."""
    within: str = field(default="", compare=False)
    """As a subject's."""
    answer: Answer = field(default=YES, compare=False)
    path: Sequence[Reason] = field(default=(), compare=False)
    is_everyones: bool = field(default=False, compare=False)
    """It comes with logging in, as reading a cluster's version does. Reports leave it out."""

    @property
    def breadth(self) -> int:
        """From 1 for reading one thing, to 100 for doing anything to everything."""
        raise NotImplementedError

    def beyond(self, others: Sequence[Self]) -> list[Self]:
        """The parts of it that `others` are not shown to give between them. It ignores their answers."""
        raise NotImplementedError


class Asked(NamedTuple):
    """A question as it was typed."""

    action: str
    target: str
    namespace: str | None = None
    subresource: str | None = None
    context: Keys = ()
    """The values of condition keys. Any other key that a caller can influence is unknown."""
    in_part: bool = False
    """Whether it is enough to have it in one namespace or for one name, where the question gives none."""

    @classmethod
    def of(
        cls,
        action: str,
        target: str,
        namespace: str | None = None,
        subresource: str | None = None,
        context: Mapping[str, str | Sequence[str]] | None = None,
    ) -> "Asked":
        """Refuses what the question would ignore, since the answer would be to another question."""
        keys = (
            (key, (each,) if isinstance(each, str) else tuple(each)) for key, each in (context or {}).items()
        )
        asked = cls(action.strip(), target.strip(), namespace, subresource, tuple(keys))
        if not (asked.action and asked.target):
            raise InputError("The question needs an action and a target, like `get secrets`.")
        if (namespace or subresource) and (asked.realm != "kubernetes" or asked.action == BECOME):
            raise InputError(f"{asked.action} takes no namespace and no subresource. Leave them out.")
        if context and asked.realm != "aws":
            raise InputError(
                f"Condition keys are for AWS's actions, and {asked.action} is none. Leave them out."
            )
        return asked

    @property
    def realm(self) -> str:
        if "/" in self.action:
            return "azure"
        if ":" in self.action or (self.action == "*" and self.target.startswith("arn:")):
            return "aws"
        return "google" if "." in self.action else "kubernetes"

    @property
    def shown(self) -> str:
        part = f" --subresource {self.subresource}" if self.subresource else ""
        return f"{self.action} {self.target}{part}{f' in {self.namespace}' if self.namespace else ''}"


class Question(Protocol):
    def holders(self) -> Iterable[Holder]:
        """A subject may come more than once. One with a no is dropped."""

    def may_be_given_by(self, right: Right) -> bool:
        """Each holder has such a right among its own."""


def _nothing(*_: object) -> tuple[()]:
    return ()


REALMS: dict[str, "Realm"] = {}


@dataclass(frozen=True)
class Realm:
    name: str
    _: KW_ONLY
    subjects: Callable[[Graph], Iterable[Subject]]
    """Also those with no access. One that only a step names is added."""
    steps: Callable[[Graph], Iterable[Step]]
    """Those that lead to its own subjects, from any realm's but CI's."""
    steps_given: Callable[[Graph, Keys], Iterable[Step]] | None = None
    """In place of `steps`, for a question with condition keys."""
    rights: Callable[[Graph, Subject], Iterable[Right]] = _nothing
    """It is asked about every realm's subjects."""
    question: Callable[[Graph, Asked], Question] | None = None
    """Raises InputError, with a suggestion, for an action or a type that does not exist."""
    limits: Callable[[Graph], Iterable[str]] = _nothing
    """What no input can show, and how old the data on built-in roles is. Nothing if it has no subjects."""

    notes: Callable[[Graph, Asked], Iterable[str]] = _nothing
    """What the asker may not expect about a question, such as that it is about the whole cluster."""

    slips: Callable[[Graph, Asked], Iterable[str]] = _nothing
    """Signs that another question was meant. Nobody reads the notes of a policy test, so it refuses these."""

    def __post_init__(self) -> None:
        REALMS[self.name] = self


def steps_of(graph: Graph, realm: str) -> list[Step]:
    """Get them with `graph.part`, so that a realm can see which of its subjects another's steps start at."""
    return list(REALMS[realm].steps(graph))
