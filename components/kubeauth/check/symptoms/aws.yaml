title: AWS refuses a pod or a CI job
symptoms:
  - message: "`AccessDenied`, naming the node's role: `assumed-role/NODE_ROLE/i-0123456789abcdef0 is not authorized`"
    signs:
      - assumed role ... i [0-9a-fx]{8,17} is not authorized( to perform \w+ \w+)?
      - assumed role ... (nodeinstancerole|node role|eks node group)( \w+){0,6} is not authorized( to perform \w+ \w+)?
      - (naming|falls back to) the node s( instance)? role
    meaning: The pod got no identity of its own, so the SDK fell back to the node's.
    causes: &no-identity
      - irsa-annotation-missing
      - workload-ignores-account
      - pod-predates-identity
      - helm-annotation-ignored
      - annotation-misplaced
      - annotation-misspelt
      - pod-identity-association-missing
      - pod-identity-not-awaited
      - pod-identity-agent-missing
      - pod-identity-unsupported-platform
      - pod-not-injected
      - pod-outlives-identity
      - operator-no-identity
      - external-dns-no-identity
    commands: &injected
      kubectl describe pod POD -n NAMESPACE: >-
        It shows the pod's service account. A pod with an identity has AWS_ROLE_ARN or
        AWS_CONTAINER_CREDENTIALS_FULL_URI in its environment.
      kubectl get serviceaccount ACCOUNT -n NAMESPACE -o yaml: If the annotation is here and the pod lacks the variables, restart the pod.

  - message: "`Not authorized to perform sts:AssumeRoleWithWebIdentity`"
    signs:
      - not authorized to perform sts assumerolewithwebidentity
      - accessdenied when calling the assumerolewithwebidentity
      - assumerolewithwebidentity ... accessdenied
    meaning: STS accepted the token, but the role does not exist or its trust policy does not admit the token.
    causes:
      - irsa-subject-mismatch
      - irsa-trust-principal
      - role-arn-mismatch
      - irsa-condition-key
      - irsa-audience-mismatch
      - irsa-trust-action
      - irsa-trust-denied
      - ci-subject-mismatch
      - ci-subject-impossible
      - ci-trigger-refused
      - ci-role-trust
      - ci-audience-mismatch
      - ci-issuer-mismatch
      - csi-audience-mismatch
    commands:
      aws iam get-role --role-name ROLE --query Role.AssumeRolePolicyDocument: >-
        Compare the :sub condition with the token's subject. A pod's is like system:serviceaccount:shop:api.
        A GitHub job's is like repo:acme/shop:environment:prod, repo:acme/shop:pull_request or
        repo:acme/shop:ref:refs/heads/main. A newer repository's has ids, as in repo:acme@7/shop@42.

  - message: "`No OpenIDConnect provider found in your account`"
    signs: [no openidconnect provider found]
    causes: [irsa-oidc-provider-missing, ci-role-trust, irsa-oidc-provider-port]
    commands: &providers
      aws iam list-open-id-connect-providers: Use the role's AWS account. One ARN must end in the token's issuer.

  - message: "`Incorrect token audience`"
    signs: [incorrect token audience]
    causes: [irsa-oidc-provider-audience, ci-audience-mismatch]
    commands: &provider
      aws iam get-open-id-connect-provider --open-id-connect-provider-arn ARN: It shows the provider's URL, audiences and thumbprints.

  - message: "`Couldn't retrieve verification key from your identity provider`, or `HTTPS certificate doesn't match configured thumbprint`"
    signs:
      - retrieve verification key from your identity provider
      - match configured thumbprint
      - idpcommunicationerror
    causes:
      - cause: STS cannot fetch the issuer's keys
        fix: Serve the discovery document and the keys to the internet, with the whole certificate chain. If it fails only at times, retry.
        shown_by: curl ISSUER/.well-known/openid-configuration
      - cause: The OIDC provider's thumbprint is not that of the issuer's certificate authority
        fix: Update the provider's thumbprint list.
      - irsa-oidc-provider-port
    commands: *provider

  - message: "`InvalidIdentityToken`"
    kind: vague
    signs:
      - invalididentitytoken(exception)?
    causes: [irsa-oidc-provider-missing, irsa-oidc-provider-audience, irsa-oidc-provider-port]
    commands: *providers

  - message: "`Request ARN is invalid`"
    signs: [request arn is invalid, source account id is needed if the role name is provided]
    causes: [role-arn-mismatch]

  - message: "`failed fetching WebIdentity token`, or the token file cannot be read"
    signs:
      - failed fetching webidentity token
      - (unable to|failed to|could not) (read file at|retrieve jwt from provide source) ... token
      - eks amazonaws com serviceaccount token (permission denied|no such file)
      - (permission denied|no such file or directory) ... eks amazonaws com serviceaccount token
    causes:
      - irsa-token-not-projected
      - cause: The container's user may not read the token file
        fix: Set fsGroup in the pod's securityContext.
        shown_by: kubectl exec POD -n NAMESPACE -- ls -lL /var/run/secrets/eks.amazonaws.com/serviceaccount

  - message: "`EKS does not have permissions to assume the associated role`"
    signs: [eks does not have permissions to assume]
    causes: [pod-identity-trust]

  - message: "The SDK times out at `169.254.170.23`"
    signs:
      - 169 254 170 23 ... (timeout|timed out|deadline exceeded|connection refused|no route to host|unreachable)
      - (timeout|time[ds] out|failed to connect|could not connect|econnrefused|etimedout) ... 169 254 170 23
      - not authorized to perform eks auth assumeroleforpodidentity
    meaning: That address is the Pod Identity agent on the pod's node.
    causes:
      - pod-identity-agent-missing
      - pod-identity-unsupported-platform
      - cause: A proxy or a network policy keeps the pod from the agent
        fix: Add 169.254.170.23 to NO_PROXY, and allow egress to it. In a private cluster, the agent needs a VPC endpoint for eks-auth.
    commands:
      kubectl get pods -n kube-system -l app.kubernetes.io/name=eks-pod-identity-agent -o wide: The pod's node must have an agent pod that is ready.

  - message: "`invalid endpoint host, 169.254.170.23, only loopback hosts are allowed`"
    signs:
      - only loopback hosts are allowed
      - 169 254 170 23 ... (has an invalid host|is not a valid container metadata service hostname)
      - unsupported host 169 254 170 23
    causes:
      - cause: The application's AWS SDK is older than EKS Pod Identity
        fix: Upgrade to an SDK from December 2023 or later, or use IRSA for this workload.

  - message: "`is not authorized to perform: sts:AssumeRole`, or `sts:TagSession`"
    signs: [not authorized to perform sts (assumerole|tagsession)]
    meaning: The first login worked. The message names that identity, and then the role that it tried to assume.
    causes:
      - role-chain-denied
      - cause: The role tries to assume itself, because the application is told to assume the role that it already has
        fix: If both ARNs in the message name one role, remove the role from the application's or the store's settings.
      - role-arn-mismatch
    commands:
      aws iam get-role --role-name SECOND_ROLE --query Role.AssumeRolePolicyDocument: That trust policy must admit the first role.

  - message: "`is not authorized to perform: kms:GenerateDataKey`, or `kms:Decrypt`"
    signs: [not authorized to perform kms (generatedatakey|decrypt), access to kms is not allowed]
    causes: [bucket-key-denied, csi-permission, operator-permission, addon-permission]
    commands:
      aws kms get-key-policy --key-id KEY --policy-name default: The key's policy must name the role, or leave the decision to IAM.

  - message: "`is not authorized to perform: route53:ChangeResourceRecordSets`"
    signs: [(not authorized to perform|accessdenied for) route53 \w+]
    causes: [external-dns-permission, external-dns-ownership-denied, operator-permission]

  - message: "`AccessDenied` for `eks:DescribeCluster`"
    signs: [(not authorized to perform|accessdenied for) eks describecluster]
    causes: [ci-kubeconfig-denied, addon-permission]

  - message: "`FailedAttachVolume` with `UnauthorizedOperation`"
    signs: [(failedattachvolume|attachvolume) ... unauthorizedoperation]
    causes: [ebs-volume-untagged, addon-permission]

  - message: "`AccessDenied` or `UnauthorizedOperation`: `is not authorized to perform` an action"
    kind: general
    signs:
      - (is|are) not authorized to perform
      - no identity based policy allows
      - with an explicit deny
    meaning: The login worked. First see whether the identity in the message is the one that you meant.
    causes: &denied
      - cause: No policy of the role allows the action on the resource, or one denies it
        fix: Allow the action that the message names. If it names a boundary or a service control policy, change that.
        shown_by: aws iam simulate-principal-policy --policy-source-arn ROLE_ARN --action-names ACTION --resource-arns ARN
      - addon-permission
      - operator-permission
      - external-dns-permission
      - csi-permission
      - irsa-shadowed
      - irsa-annotation-missing
    commands: &caller
      kubeauth who-can s3:GetObject arn:aws:s3:::BUCKET/KEY .: Put in your action and ARN. It lists who may do that, according to your repository.
      kubectl exec POD -n NAMESPACE -- aws sts get-caller-identity: It shows which identity the pod has. A session that starts with i- is the node's.

  - message: "`AccessDenied`, with no more detail"
    kind: vague
    signs:
      - accessdenied(exception)?
      - unauthorizedoperation
    causes: *denied
    commands: *caller

  - message: "`Unable to locate credentials`, `NoCredentialProviders` or `no EC2 IMDS role found`"
    signs:
      - unable to locate credentials
      - nocredentialproviders
      - nocredentialserror
      - no valid providers in chain
      - no ec2 imds role found
      - no valid credential sources
      - unable to load (aws )?credentials from any
      - unable to get iam security credentials from ec2
    meaning: The SDK found no credentials at all.
    causes: *no-identity
    commands: *injected

  - message: "`Could not load credentials from any providers`"
    signs: [could not load credentials from any providers, credentials could not be loaded]
    causes: [ci-token-missing, irsa-annotation-missing, workload-ignores-account, pod-predates-identity]

  - message: "`ExpiredTokenException`, or logins that stop after an hour"
    signs:
      - expiredtoken(exception)?
      - token included in the request (is|has) expired
      - (stop|fail)\w* after (an|one|1) hour
    causes:
      - cause: The application got credentials once, and does not renew them
        fix: Let the SDK's default chain get them, in place of copying them into variables. In CI, log in again before a late step.
      - projected-token-never-renewed

  - message: "`The security token included in the request is invalid`"
    signs: [security token included in the request is invalid, invalidclienttokenid, invalidaccesskeyid]
    causes:
      - cause: An old access key in a variable or a file takes precedence over the role
        fix: Remove AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and any credentials file.
        shown_by: aws configure list
      - irsa-shadowed

  - message: "`WebIdentityErr: failed to retrieve credentials`"
    kind: vague
    signs: [webidentityerr, could not assume role with oidc, sts assumerolewithwebidentity]
    meaning: The cause is in the rest of the message, often on the next line. Give that to kubeauth explain too.
    causes:
      - irsa-subject-mismatch
      - irsa-oidc-provider-missing
      - irsa-trust-principal
      - role-arn-mismatch
      - ci-subject-mismatch
