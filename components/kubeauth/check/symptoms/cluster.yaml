title: The cluster refuses kubectl, a deploy or a pod
symptoms:
  - message: "`You must be logged in to the server (Unauthorized)`, or `the server has asked for the client to provide credentials`"
    signs: [must be logged in to the server, asked for the client to provide credentials]
    meaning: The API server does not accept the credential, or does not know its owner.
    causes: &unauthorized
      - cluster-access-missing
      - kubeconfig-expiring-credential
      - kubeconfig-ambient-override
      - eks-principal-arn
      - eks-authentication-mode
      - aws-auth-malformed
      - kubeconfig-refused
      - kubeconfig-server-id
      - kubeconfig-tenant
      - kubeconfig-invalid
      - legacy-token-unusable
    commands: &login
      kubeauth doctor kubeconfig: Use the machine where the login fails. It tries the login, and says who logs in.
      aws eks list-access-entries --cluster-name CLUSTER: On EKS, the identity that logs in must be in this list or in the ConfigMap aws-auth.

  - message: "A bare `401 Unauthorized`"
    kind: vague
    signs:
      - ^ (error )?(401 )?unauthorized(?= $)
      - ^ 401(?= $)
      - bare 401
      - error unauthorized(?! authentication required)
      - (kubernetes|k8s|kubectl|kubelet|apiserver|failed to (list|watch)) ... unauthorized
    meaning: The API server gives no reason. It logs one at verbosity 3.
    causes: *unauthorized
    commands: *login

  - message: '`User "system:anonymous" cannot get resource`'
    signs:
      - user system anonymous( cannot \w+( resource)?)?
    meaning: The request had no credential at all.
    causes:
      - kubeconfig-invalid
      - cause: The Terraform or Pulumi provider got an empty token or certificate, because the same deploy changes the cluster
        fix: Log in with an exec plugin, or deploy the change to the cluster first.
    commands: &whoami
      kubectl auth whoami: It shows the user and the groups that the cluster takes you for.

  - message: '`User "system:serviceaccount:NAMESPACE:NAME" cannot list resource`'
    kind: general
    signs:
      - user system serviceaccount( \w+){2,20}? cannot \w+( resource)?
    meaning: A pod logged in as its service account, and no binding allows the request.
    causes:
      - cause: No role that is bound to the service account has the verb and resource in the message
        fix: Add them to a Role and bind it. For a request at the cluster scope, use a ClusterRoleBinding.
        shown_by: kubectl auth can-i --list -n NAMESPACE --as system:serviceaccount:NAMESPACE:NAME
      - binding-grants-nothing
      - cause: The pod runs as another service account than you meant, such as default
        fix: Set serviceAccountName in the pod template. A deploy from a pod uses the pod's account when it finds no kubeconfig.
      - external-dns-rbac
    commands:
      kubeauth what-can NAMESPACE/NAME .: It lists what the service account may do, according to your repository.

  - message: '`is forbidden: User "NAME" cannot create resource`'
    kind: general
    signs:
      - user ... cannot (get|list|watch|create|update|patch|delete|deletecollection|impersonate) (resource|path|\w+ (at the cluster scope|in the namespace))
      - does not have access to the resource in azure
      - requires one of container \w+ \w+ permission
      - attempting to grant rbac permissions not currently held
      - attempt to grant extra privileges
    meaning: The login worked, and the user lacks the right.
    causes: &forbidden
      - cluster-access-forbidden
      - cluster-access-no-rights
      - binding-subject-unmatched
      - binding-grants-nothing
      - aws-auth-row-ignored
      - cluster-without-administrator
    commands: &rights
      <<: *whoami
      kubeauth who-can VERB TYPE . -n NAMESPACE: It lists who may make the request, according to your repository.
      kubectl auth can-i --list -n NAMESPACE: It shows what RBAC allows you. It leaves out what EKS access policies and cloud roles allow.

  - message: "`403 Forbidden` from the API server"
    kind: vague
    signs:
      - error from server forbidden
      - ^ (403 )?forbidden(?= $)
      - (requests?|every request) gets? 403
    causes: *forbidden
    commands: *rights

  - message: "`getting credentials: exec: executable NAME not found`"
    signs:
      - exec executable( \w+){1,8}? not found
      - getting credentials exec ... (executable file not found|no such file)
      - (gke gcloud auth plugin|kubelogin) ... (was not found|is not installed)
      - no auth provider found for name
      - (gcp|azure) auth plugin has been removed
    causes: [kubeconfig-plugin-missing]

  - message: "`getting credentials: exec: executable NAME failed with exit code 1`"
    signs:
      - executable( \w+){1,8}? failed with exit code
      - getting credentials exec exit status
    meaning: >-
      The login failed, and Pulumi hides why. Although it says that the cluster is unreachable, the cluster is
      still there: do not set PULUMI_K8S_DELETE_UNREACHABLE.
    causes: [kubeconfig-plugin-failed, kubeconfig-ambient-override, kubeconfig-interactive-login]

  - message: "`exec plugin: invalid apiVersion`, or `interactiveMode must be specified`"
    signs:
      - exec plugin invalid apiversion
      - interactivemode must be specified
      - exec plugin is configured to use api version
      - no kind execcredential is registered
    causes: [kubeconfig-exec-api]

  - message: "`To sign in, use a web browser`, in CI"
    signs: [to sign in use a web browser, devicecodecredential]
    causes: [kubeconfig-interactive-login]

  - message: "`cluster is unreachable`, or `unable to load Kubernetes client configuration`"
    kind: vague
    signs:
      - cluster (is )?unreachable
      - unable to load kubernetes client configuration
      - no configuration has been provided
      - connection to the server localhost 8080 was refused
    causes: [kubeconfig-invalid, kubeconfig-plugin-failed, kubeconfig-expiring-credential]
    commands:
      kubeauth doctor kubeconfig: It tells a failed login from a server that cannot be reached.

  - message: "`The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP]`"
    signs: [authentication mode must be set to]
    causes: [eks-authentication-mode]

  - message: "`The specified principalArn is invalid`"
    signs: [principalarn (is invalid|parameter format is not valid)]
    causes: [eks-principal-arn, eks-access-entry-refused]

  - message: "`The specified access entry resource is already in use on this cluster`"
    signs:
      - access entry resource is already in use
      - (createaccessentry|associateaccesspolicy) ... (resourceinuse|invalidparameter)exception
    meaning: EKS makes an entry itself for the cluster's creator, and for the role of a managed node group.
    causes: [eks-access-entry-refused]
    commands:
      aws eks describe-access-entry --cluster-name CLUSTER --principal-arn ARN: It shows the entry that is there, and its type.

  - message: '`serviceaccount "NAME" not found`'
    signs:
      - error looking up service account
      - serviceaccounts?( \w+){1,8}? not found
    causes: [account-not-found, cluster-object-missing]
    commands:
      kubectl get serviceaccounts -n NAMESPACE: Look for the name with a suffix, which Pulumi adds unless metadata.name is set.

  - message: "500 for one Secret and for every list of them: `no matching prefix found`"
    signs:
      - no matching (prefix|key was) found
      - unable to transform key
      - identity transformer tried to read encrypted data
    causes:
      - cause: The key that the object was encrypted with is no longer in the EncryptionConfiguration
        fix: Put the key back, and run kubeauth keys rewrite before you remove it again.
        shown_by: kubeauth keys --etcd URL --config FILE
      - encryption-key-unusable
