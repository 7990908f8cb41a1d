"""Holds each call to Route 53 against the caller's policies, which the sandbox's moto does not do."""

import re
import urllib.error
import urllib.request
from xml.etree import ElementTree

from werkzeug import Request, Response

from kubeauth.facts.aws import arns, iam_evaluation, route53
from kubeauth.sandbox import stored_roles

# By the method and the path, with the zone's id taken out.
_ACTIONS = {
    ("GET", "hostedzone"): "route53:ListHostedZones",
    ("GET", "hostedzone/rrset"): "route53:ListResourceRecordSets",
    ("POST", "hostedzone/rrset"): route53.CHANGE_RECORDS,
    ("POST", "tags/hostedzone"): "route53:ListTagsForResources",
}
_DENIED = "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"


class Gate:
    """A WSGI application. It keeps the action of each call in `allowed` or `denied`."""

    def __init__(self, clients):
        self._clients, self.allowed, self.denied = clients, [], []

    def in_account(self, service, account):
        session = self._clients.aws("sts").assume_role(
            RoleArn=f"arn:aws:iam::{account}:role/admin", RoleSessionName="admin"
        )
        return self._clients.aws(service, session["Credentials"])

    @Request.application
    def __call__(self, request):
        role, calls = self._caller(request), _calls(request)
        if any(role.decide(each) is not iam_evaluation.Decision.ALLOW for each in calls):
            self.denied.append(calls[0].action)
            return Response(_DENIED, 403)
        self.allowed.append(calls[0].action)
        url = self._clients.env["AWS_ENDPOINT_URL"] + request.full_path
        passed_on = urllib.request.Request(url, request.data or None, dict(request.headers))
        try:
            answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(passed_on)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return Response(answer.read(), answer.status)

    def _caller(self, request):
        key = re.search(r"Credential=(\w+)", request.headers["Authorization"])[1]
        arn = self._clients.aws("sts", {"AccessKeyId": key, "SecretAccessKey": "x"}).get_caller_identity()[
            "Arn"
        ]
        return stored_roles.load(self.in_account("iam", arns.account_of(arn)), arn.split("/")[-2])


def _calls(request):
    parts = request.path.strip("/").split("/")[1:]
    zones = [parts.pop(1)] if parts[-1] == "rrset" else []
    body = ElementTree.fromstring(request.data or b"<None/>")

    def texts(path):
        return [each.text for each in body.iterfind(".//" + "/".join(f"{{*}}{tag}" for tag in path))]

    context = {
        route53.RECORD_NAMES_KEY: [
            each.lower().rstrip(".").replace("*", r"\052") for each in texts(["ResourceRecordSet", "Name"])
        ],
        f"{route53.CHANGE_RECORDS}RecordTypes": texts(["ResourceRecordSet", "Type"]),
        f"{route53.CHANGE_RECORDS}Actions": texts(["Action"]),
    }
    resources = [route53.zone_arn("aws", each) for each in (*zones, *texts(["ResourceId"]))] or ["*"]
    action = _ACTIONS[request.method, "/".join(parts)]
    return [iam_evaluation.Request(action, each, context) for each in resources]
