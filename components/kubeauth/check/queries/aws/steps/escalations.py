"""The permissions in IAM by which a principal gives itself more, or takes over another."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import permutations

from kubeauth.check.answers import YES, Answer, all_of, unknown
from kubeauth.check.graph import Graph
from kubeauth.check.graph.links import Table
from kubeauth.check.model.access import InstanceProfile
from kubeauth.check.model.aws import IamRole, ManagedPolicy
from kubeauth.check.queries.aws.naming import WHICH_ACCOUNT, Accounts, placeholders_of
from kubeauth.check.queries.aws.principals import Principal, Principals, variant
from kubeauth.check.queries.aws.requests import REFUSED, Call, Verdict, does, may
from kubeauth.check.queries.aws.searches import Search
from kubeauth.check.queries.aws.statements import Held
from kubeauth.check.queries.aws.steps.pairs import Pairs
from kubeauth.check.queries.aws.subjects import of_service
from kubeauth.check.queries.aws.targets import Target, Targets
from kubeauth.check.queries.realms import Reason, Step
from kubeauth.check.queries.subjects import Subject
from kubeauth.facts.aws import catalogue, iam
from kubeauth.facts.aws.arn_patterns import FILLER
from kubeauth.facts.aws.eks import POD_IDENTITY_SERVICE

# The action, what it is done to, and what that gives.
_TAKEOVERS = (
    ("iam:UpdateAssumeRolePolicy", "role", "can make {} trust it"),
    ("iam:CreateAccessKey", "user", "can make an access key for {}"),
    ("iam:CreateLoginProfile", "user", "can give {} a password"),
    ("iam:UpdateLoginProfile", "user", "can change the password of {}"),
    ("iam:AddUserToGroup", "group", "can join {}"),
)
_GIVING = {
    each: (f"iam:Attach{each.title()}Policy", f"iam:Put{each.title()}Policy")
    for each in ("role", "user", "group")
}
_REWRITING = "iam:CreatePolicyVersion"
_UNBINDING = {"role": "iam:DeleteRolePermissionsBoundary", "user": "iam:DeleteUserPermissionsBoundary"}
_PASS_ROLE, _CREATE_ROLE = "iam:PassRole", "iam:CreateRole"
_EC2 = "ec2.amazonaws.com"
# By service: what hands it a role with the caller's own code, and what is one way to start that.
_RUNNERS = {
    "cloudformation.amazonaws.com": ("cloudformation:CreateStack",),
    "codebuild.amazonaws.com": ("codebuild:CreateProject", "codebuild:StartBuild"),
    _EC2: ("ec2:RunInstances",),
    "ecs-tasks.amazonaws.com": ("ecs:RegisterTaskDefinition", "ecs:RunTask"),
    "glue.amazonaws.com": ("glue:CreateJob", "glue:StartJobRun"),
    "lambda.amazonaws.com": ("lambda:CreateFunction", "lambda:InvokeFunction"),
    POD_IDENTITY_SERVICE: ("eks:CreatePodIdentityAssociation",),
    "sagemaker.amazonaws.com": ("sagemaker:CreateTrainingJob",),
    "states.amazonaws.com": ("states:CreateStateMachine", "states:StartExecution"),
}
_MOST_ACCOUNTS = 40


def steps(graph: Graph) -> Iterator[Step]:
    principals = graph.part(Principals)
    raising = _Raising(graph)
    pending = [each for each in principals.all.values() if not each.is_guest]
    callers = []
    for caller in pending:  # it grows
        yield from raising.steps(caller, pending)
        if caller not in raising.certain:
            callers.append(caller)
    yield from raising.from_administrators()
    for action, noun, words in _TAKEOVERS:
        able = {each: YES for each in callers if each.mentions(action)}
        targets = [each for each in graph.part(Targets).all if each.noun == noun] if able else []
        if noun == "group":
            able = {each: YES for each in able if each.noun == "user"}
        yield from Pairs(graph, [action.lower()], targets, partial(does, graph, action), words).steps(able)
    yield from _passing(graph, [each for each in callers if each.mentions(_PASS_ROLE)])


def _search(graph: Graph, *actions: str) -> Search:
    return Search(graph, [catalogue.named(each) or catalogue.Action(each) for each in actions], "*", {})


def _best(verdicts: Iterator[Verdict]) -> Verdict:
    found = REFUSED
    for each in verdicts:
        if each.answer.is_yes:
            return each
        found = each if found.answer.is_no else found
    return found


class _Raising:
    """Giving oneself more. Whoever has no limit on that is an administrator of the account."""

    def __init__(self, graph: Graph):
        self._graph, self._principals, self._targets = graph, graph.part(Principals), graph.part(Targets)
        self._everything = Held(self._principals.everything, Reason("then has a policy of its choice"))
        self._administrators: dict[str, Principal] = {}
        self._raised: set[Principal] = set()
        self.certain: set[Principal] = set()

    def steps(self, caller: Principal, pending: list[Principal]) -> Iterator[Step]:
        """It adds to `pending` what the caller may turn itself into, short of an administrator."""
        if caller.may_gain:
            reason = Reason("may have a policy that makes it an administrator", caller.subject.resource)
            yield Step(caller.subject, self._administrator(caller.account), reason, unknown(caller.may_gain))
        giving = (*_GIVING["role"], *_GIVING["user"], *_GIVING["group"], _REWRITING)
        unbinding = _UNBINDING[caller.noun]
        if caller.boundary and caller.mentions(unbinding):
            unbound = self._principals.add(variant(caller, "unbound", boundary=[]))
            pending.append(unbound)
            yield self._step(
                caller, unbound.subject, self._may(caller, unbinding, caller.arn), "remove its boundary"
            )
        if not any(caller.mentions(each) for each in giving):
            return
        own = _best(self._may(caller, action, arn) for action, arn in self._ways_to_give_itself(caller))
        is_limited = bool(caller.limits or caller.has_denials)
        if is_limited and not own.answer.is_no and caller not in self._raised:
            raised = self._principals.add(
                variant(caller, "raised", policies=[self._everything, *caller.policies])
            )
            self._raised.add(raised)
            pending.append(raised)
            yield self._step(caller, raised.subject, own, "give itself any policy")
        verdict, words = (REFUSED if is_limited else own), "give itself any policy"
        if not verdict.answer.is_yes:
            verdict, words = max(
                ((verdict, words), (self._makes_a_role(caller), "make a role with any policy")),
                key=lambda each: (each[0].answer.is_yes, each[0].answer.is_unknown),
            )
        if verdict.answer.is_no and own.answer.is_no:
            verdict, words = self._graph.part(_search, *giving).of(caller), "give another any policy"
            doubt = unknown("it can change the policies of others, and would have to act as one of them")
            verdict = verdict._replace(answer=verdict.answer & doubt)
        if not verdict.answer.is_no:
            self.certain |= {caller} if verdict.answer.is_yes else set()
            yield self._step(caller, self._administrator(caller.account), verdict, words)

    def from_administrators(self) -> Iterator[Step]:
        if not self._administrators:
            return
        same, placeholders = self._graph.part(Accounts).same, placeholders_of(self._graph)
        for each in list(self._principals.all.values()):
            if each.identity and each.subject.is_listed:
                reason = Reason(f"as an administrator, can take over {self._targets.of[each.identity].title}")
                yield Step(self._administrator(each.account), each.subject, reason)
        accounts = sorted(self._administrators, key=lambda each: (not placeholders.is_in(each), each))
        if not placeholders.is_in(accounts[0]):
            return
        # Among many, each is joined through the first.
        is_few = len(accounts) <= _MOST_ACCOUNTS
        groups = [accounts] if is_few else [[accounts[0], each] for each in accounts[1:]]
        for first, second in (pair for each in groups for pair in permutations(each, 2)):
            answer = same(first, second) if is_few else unknown(WHICH_ACCOUNT)
            yield Step(self._administrator(first), self._administrator(second), Reason(""), answer)

    def _ways_to_give_itself(self, caller: Principal) -> Iterator[tuple[str, str]]:
        yield from ((action, caller.arn) for action in _GIVING[caller.noun])
        groups = [*caller.groups, *([caller.identity] if caller.subject.kind == "AwsGroup" else [])]
        for group in filter(None, groups):
            yield from ((action, self._targets.of[group].arn) for action in _GIVING["group"])
        for _, reason in caller.policies:
            if (policy := self._graph.about(reason.resource, ManagedPolicy)) and policy in self._targets.of:
                yield _REWRITING, self._targets.of[policy].arn

    def _makes_a_role(self, caller: Principal) -> Verdict:
        """Its trust policy may name the caller, which then needs no permission to assume it."""
        new = f"{caller.arn.partition(':iam:')[0]}:iam::{caller.account}:role/{FILLER}"
        given = _best(self._may(caller, each, new) for each in _GIVING["role"])
        return given._replace(answer=given.answer & self._may(caller, _CREATE_ROLE, new).answer)

    def _may(self, caller: Principal, action: str, arn: str) -> Verdict:
        return may(self._graph, caller, action, arn) if caller.mentions(action) else REFUSED

    def _step(self, caller: Principal, target: Subject, verdict: Verdict, words: str) -> Step:
        own = verdict.own or Reason("")
        text = f"{own.text}, so it can {words}" if own.text else f"can {words}"
        return Step(caller.subject, target, Reason(text, own.resource), verdict.answer)

    def _administrator(self, account: str) -> Subject:
        if account not in self._administrators:
            subject = Subject("AwsRole", "an administrator", key=account, is_listed=False)
            arn = f"arn:aws:iam::{account}:role/{FILLER}"
            self._administrators[account] = self._principals.add(
                Principal(subject, arn, account, [self._everything])
            )
        return self._administrators[account].subject


def _passing(graph: Graph, callers: list[Principal]) -> Iterator[Step]:
    """A service runs the caller's code as a role that trusts the service."""
    trusting: dict[Subject, dict[Target, None]] = defaultdict(dict)
    for target, statement in graph.part(Principals).grants if callers else ():
        for each in statement.named.subjects if target.noun == "role" else ():
            trusting[each][target] = None
    for service, actions in _RUNNERS.items():
        roles = list(trusting[of_service(service)])
        able = {each: _can_run(graph, each, service, actions) for each in callers if roles}
        words = f"can pass {{}} to {service}, with {actions[0]}"
        pairs = Pairs(graph, [_PASS_ROLE.lower()], roles, partial(_passes, graph, service), words)
        yield from pairs.steps({each: answer for each, answer in able.items() if not answer.is_no})


def _can_run(graph: Graph, caller: Principal, service: str, actions: tuple[str, ...]) -> Answer:
    made, *started = (graph.part(_search, each).of(caller).answer for each in actions)
    if service == POD_IDENTITY_SERVICE:
        return made & unknown("it would also need a pod in the cluster")
    return made & all_of(started).or_doubt(f"it lacks {actions[-1]}, but something else may start the code")


def _passes(graph: Graph, service: str, caller: Principal, role: Target) -> Verdict:
    verdict = Call(graph, caller, _PASS_ROLE, role.arn, role, {"iam:passedtoservice": service}).verdict()
    if verdict.answer.is_no:
        return verdict
    runner = Principal(of_service(service), service, role.account, is_guest=True)
    answer = verdict.answer & Call(graph, runner, iam.ASSUME_ROLE, role.arn, role).verdict().answer
    if service == _EC2 and role.thing not in graph.part(_with_profiles):
        answer &= unknown("the role needs an instance profile, and the inputs have none for it")
    return verdict._replace(answer=answer)


def _with_profiles(graph: Graph) -> set[object]:
    roles = Table(graph.all(IamRole), lambda each: [each.name, each.id])
    return {link.item for each in graph.all(InstanceProfile) if (link := roles.find(each.role_name))}
