"""Each way by which the account ci/runner comes to read the Secret vault/db, and a near miss of each."""

from rbac_objects import RBAC, account, binding, deployment, given, kube, pod, role, token_secret

RUNNER, QUESTION = "ci/runner", "get secrets/db -n vault"
CSR = "certificatesigningrequests{}.certificates.k8s.io".format
SIGNER = "approve signers.certificates.k8s.io kubernetes.io/{}".format
BASE = [
    *map(account, (RUNNER, "shop/api", "shop/web")),
    kube("Secret", "vault/db"),
    role("db-reader", "get secrets db"),
    role("vault/db-reader", "get secrets db"),
    binding("vault/readers", "db-reader", "shop/api", "User:ann", "Group:dba"),
    deployment("shop/web", "web"),
]


def may(*rules, within="shop"):
    return given(RUNNER, f"{within}/runner" if within else "runner", *rules)


def of_rbac(verbs, types, names=""):
    return f"{verbs} {types}.{RBAC} {names}"


RUNNING = pod("shop/api-0", "api")
PATHS = {
    "a pod": (may("create pods"), may("create pods", within="ci")),
    "a job": (may("create jobs.batch"), may("create jobs.batch only")),
    "a changed workload": (may("get,patch deployments.apps web"), may("patch deployments/scale.apps web")),
    "exec": ([RUNNING, may("create pods/exec", "get pods")], [RUNNING, may("get pods/log")]),
    "attach": ([RUNNING, may("create pods/attach", "get pods")], [RUNNING, may("delete pods/attach")]),
    "an ephemeral container": (
        [RUNNING, may("get,patch pods/ephemeralcontainers", "get pods")],
        [pod("shop/api-0", "api", automountServiceAccountToken=False), may("patch pods/ephemeralcontainers")],
    ),
    "a kubelet": ([RUNNING, may("get nodes/proxy", within="")], [RUNNING, may("get nodes/proxy")]),
    "a token": (may("create serviceaccounts/token api"), may("create serviceaccounts/token web")),
    "a token Secret": (
        [token_secret("shop/token", "api"), may("get secrets token")],
        [token_secret("shop/token", "web"), may("get secrets")],
    ),
    "a new token Secret": (
        may("create,get secrets"),
        [may("create secrets"), may("get secrets", within="ci")],
    ),
    "a changed token Secret": (
        [token_secret("shop/token", "web"), may("get,patch secrets token")],
        [kube("Secret", "shop/token"), may("get,patch secrets token")],
    ),
    "a new account": (
        [
            binding("vault/later", "db-reader", "night/later"),
            may("create serviceaccounts,serviceaccounts/token", within="night"),
        ],
        [binding("vault/later", "db-reader", "night/later"), may("create serviceaccounts", within="night")],
    ),
    "impersonating an account": (may("impersonate serviceaccounts"), may("impersonate serviceaccounts web")),
    "impersonating a user": (may("impersonate users ann", within=""), may("impersonate users ann")),
    "impersonating a group": (
        may("impersonate groups dba", "impersonate users bob", within=""),
        may("impersonate groups dba", within=""),
    ),
    "binding a ClusterRole": (
        may(of_rbac("bind", "clusterroles", "db-reader"), of_rbac("create", "rolebindings"), within="vault"),
        may(of_rbac("bind", "clusterroles", "view"), of_rbac("create", "rolebindings"), within="vault"),
    ),
    "binding a Role": (
        may(of_rbac("bind", "roles"), of_rbac("create", "rolebindings"), within="vault"),
        may(of_rbac("bind", "roles"), within="vault"),
    ),
    "binding in the whole cluster": (
        may(of_rbac("bind", "clusterroles"), of_rbac("create", "clusterrolebindings"), within=""),
        may(of_rbac("bind", "clusterroles"), of_rbac("create", "clusterrolebindings"), within="vault"),
    ),
    "escalating a Role": (
        may(of_rbac("escalate,get,patch", "roles", "runner"), within="vault"),
        may(of_rbac("get,patch", "roles"), within="vault"),
    ),
    "escalating a ClusterRole": (
        may(of_rbac("escalate,get,patch", "clusterroles"), within=""),
        may(of_rbac("escalate", "clusterroles"), within=""),
    ),
    "a certificate": (
        may(
            f"create,get {CSR('')}", f"update {CSR('/approval')}", SIGNER("kube-apiserver-client"), within=""
        ),
        may(f"create,get {CSR('')}", f"update {CSR('/approval')}", SIGNER("kubelet-serving"), within=""),
    ),
}
