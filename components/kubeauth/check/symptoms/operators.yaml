title: A CI job, an operator or a mounted secret
symptoms:
  - message: "`Unable to get ACTIONS_ID_TOKEN_REQUEST_URL env variable`"
    signs:
      - (unable to get|did not inject) actions id token request \w+
      - actions id token request \w+ (is )?not set
      - id token permission
      - ^ actions id token request (url|token)
    meaning: GitHub gives no token to a job without the permission, nor to a pull request from a fork.
    causes: [ci-token-missing]

  - message: "`An IAM role must be associated with service account`"
    signs: [iam role must be associated with service account]
    causes: [csi-identity-mismatch, operator-no-identity, annotation-misspelt]

  - message: "KEDA: `annotation 'eks.amazonaws.com/role-arn' not found`, or `awsAccessKeyID not found`"
    signs: [eks amazonaws com role arn not found, awsaccesskeyid not found]
    causes: [operator-no-identity, operator-reference-not-found, operator-setting]

  - message: "`failed to get secretproviderclass`"
    signs: [secretproviderclass ... not found, failed to get secretproviderclass]
    causes: [csi-class-not-found, cluster-object-missing]
    commands:
      kubectl get secretproviderclasses -A: The class must be in the pod's namespace.

  - message: "`Failed to fetch secret from all regions`"
    signs: [failed to fetch (secret|parameters) from all regions, failed fetching (secret|parameters)]
    causes: [csi-permission, csi-identity-mismatch, csi-audience-mismatch]

  - message: "`provider not found`, or `driver name secrets-store.csi.k8s.io not found`"
    signs: [provider not found provider, secrets store csi k8s io (not found|no csidriver)]
    causes:
      - cause: The Secrets Store CSI driver, or its provider for your cloud, does not run on the pod's node
        fix: Install both, with tolerations for the node's taints.
        shown_by: kubectl get daemonsets -A
      - csi-mount-invalid

  - message: "`FailedMount`: `failed to mount secrets store objects`"
    kind: vague
    signs:
      - failed to mount secrets store objects?
      - ^ failedmount(?= $| the pod| secretproviderclass)
    causes:
      - csi-permission
      - csi-identity-mismatch
      - csi-class-not-found
      - csi-mount-invalid
      - csi-audience-mismatch
    commands:
      kubectl describe pod POD -n NAMESPACE: The event ends with the cloud's own error. Give that to kubeauth explain too.

  - message: '`CreateContainerConfigError: secret "NAME" not found`'
    kind: vague
    signs:
      - secrets?( \w+){1,8}? not found(?! in )
    meaning: The Secrets Store driver syncs a Secret only while a container mounts the volume.
    causes:
      - cause: The Secret is not in the pod's namespace
        fix: Create it there. If an ExternalSecret should make it, see that object's events.
        shown_by: kubectl get secrets -n NAMESPACE
      - csi-sync-broken
      - csi-volume-unmounted

  - message: '`could not get SecretStore "NAME": not found`'
    signs:
      - (could not get (cluster)?secretstore|triggerauthentication) ... not found
    causes: [operator-reference-not-found]

  - message: "`SecretSyncedError` or `InvalidProviderConfig`"
    kind: vague
    signs:
      - secretsyncederror
      - invalidproviderconfig
      - could not get secret data from provider
      - secretstore ... is not ready
    causes: [operator-permission, operator-no-identity, operator-reference-not-found, operator-setting]
    commands:
      kubectl describe externalsecrets,secretstores -n NAMESPACE: The events have the cloud's own error. Give that to kubeauth explain too.

  - message: "cert-manager: `perhaps you meant to enable ambient credentials?`"
    signs: [enable ambient credentials]
    causes: [cert-manager-ambient-credentials]

  - message: '`cannot create resource "serviceaccounts/token"`'
    signs: [cannot create resource serviceaccounts token]
    causes: [cert-manager-token-request]

  - message: "Vault: `service account name not authorized`, or `namespace not authorized`"
    signs: [service account name not authorized, namespace not authorized, invalid audience aud claim]
    causes: [vault-role-mismatch]
    commands: &vault
      vault read auth/kubernetes/role/ROLE: It shows the names, the namespaces and the audience that the role is bound to.

  - message: "Vault: `auth/kubernetes/login Code: 403. Errors: permission denied`"
    signs:
      - auth( \w+){1,6}? login code 403 errors( \w+){0,3}? permission denied
      - login unauthorized (due to|err)
    causes:
      - cause: Vault cannot ask the API server to verify the token, or the login goes to another auth mount
        fix: Bind system:auth-delegator to the service account that Vault verifies tokens with, and check the mount's path, kubernetes_host and CA.
        shown_by: vault read auth/kubernetes/config
      - vault-role-mismatch
    commands: *vault

  - message: "external-dns: `failed to sync`, `context deadline exceeded`"
    signs:
      - failed to sync (v1\w*|cache) ... (context deadline exceeded|timed out)
      - failed to sync context deadline
    causes: [external-dns-rbac]

  - message: "external-dns: `All records are already up to date`, and it writes nothing"
    signs: [all records are already up to date, no hosted zone matching record]
    causes: [external-dns-no-zone]

  - message: "external-dns: records flap"
    signs: [records (flap|are flapping)]
    causes: [external-dns-shared-owner]
