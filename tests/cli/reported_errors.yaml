# What programs printed in public GitHub issues, shortened, with other ids and names. `from` is the issue.
# `cause` is model-labelled: a rule, or the start of a cause, that must be among the first three shown.
- from: kubernetes-sigs/aws-load-balancer-controller#1935
  text: '{"level":"error","ts":1657324768.8,"msg":"Reconciler error","namespace":"default","error":"WebIdentityErr: failed to retrieve credentials\ncaused by: AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity\n\tstatus code: 403, request id: 5c3f9ce5-0000-495e-98b1-ffcd5cf85133"}'
  cause: irsa-subject-mismatch
- from: external-secrets/kubernetes-external-secrets#287
  text: 'An error occurred (AccessDenied) when calling the AssumeRoleWithWebIdentity operation: Not authorized to perform sts:AssumeRoleWithWebIdentity'
  cause: irsa-subject-mismatch
- from: aws-actions/configure-aws-credentials#1446
  text: 'Error: Could not assume role with OIDC: Not authorized to perform sts:AssumeRoleWithWebIdentity'
  cause: ci-subject-mismatch
- from: aws-actions/configure-aws-credentials#337
  text: 'Error: Credentials could not be loaded, please check your action inputs: Could not load credentials from any providers'
  cause: ci-token-missing
- from: external-secrets/external-secrets#5222
  text: '"error":"could not validate provider: AccessDenied: User: arn:aws:sts::111122223333:assumed-role/external-secrets/token-file-web-identity is not authorized to perform: sts:AssumeRole on resource: arn:aws:iam::111122223333:role/es/scheduler\n\tstatus code: 403'
  cause: role-chain-denied
- from: external-secrets/kubernetes-external-secrets#791
  text: '"message":"User: arn:aws:sts::ACCOUNTID:assumed-role/external-secrets-iam-role/token-file-web-identity is not authorized to perform: sts:AssumeRole on resource: arn:aws:iam::ACCOUNTID:role/external-secrets-iam-role","code":"AccessDenied"'
  cause: The role tries to assume itself
- from: external-secrets/external-secrets#660
  text: 'User: arn:aws:sts::<account-id>:assumed-role/<node role> is not authorized to perform: secretsmanager:GetSecretValue on resource: <secret-name> because no identity-based policy allows the secretsmanager:GetSecretValue action'
  cause: irsa-annotation-missing
- from: oslokommune/okctl#243
  text: 'token-file-web-identity is not authorized to perform: secretsmanager:GetSecretValue on resource'
  cause: No policy of the role
- from: kubernetes-sigs/aws-load-balancer-controller#3955
  text: 'failed to refresh cached credentials, no EC2 IMDS role found, operation error ec2imds: GetMetadata, canceled, context deadline exceeded"'
  cause: pod-predates-identity
- from: aws/eks-pod-identity-agent#139
  text: 'failed to refresh cached credentials, failed to load credentials, Unauthorized Exception! EKS does not have permissions to assume the associated role., fault: client'
  cause: pod-identity-trust
- from: aws/secrets-store-csi-driver-provider-aws#465
  text: 'W0527 16:24:25.831530 1 pod_identity_credential_provider.go:142] IPv4 endpoint attempt failed: HTTP request to pod identity agent failed: Get "http://169.254.170.23/v1/credentials": context deadline exceeded'
  cause: pod-identity-agent-missing
- from: jtblin/kube2iam#150
  text: 'E0621 15:45:50.925889 1 aws_manager.go:121] Failed to regenerate ASG cache: NoCredentialProviders: no valid providers in chain. Deprecated.'
  cause: irsa-annotation-missing
- from: Azure/azure-workload-identity#616
  text: 'E1027 23:39:22.893319 1 token_credential.go:62] "failed to acquire token" err="reply status code was 400:\n{\"error\":\"invalid_request\",\"error_description\":\"AADSTS70021: No matching federated identity record found for presented assertion. Assertion Issuer: ''https://kubernetes.default.svc.cluster.local''. Assertion Subject: ''system:serviceaccount:default:workload-identity-sa''.'
  cause: azure-issuer-mismatch
- from: Azure/azure-workload-identity#1200
  text: "WorkloadIdentityCredential: Microsoft Entra ID error '(invalid_client) AADSTS700211: No matching federated identity record found for presented assertion issuer 'https://oidc.prod-aks.azure.com/879/'."
  cause: azure-issuer-mismatch
- from: Azure/login#517
  text: 'Error: AADSTS7002138: No matching federated identity record found for presented assertion subject'
  cause: ci-subject-mismatch
- from: Azure/AKS#413
  text: "The client '669ec17d' with object id '669ec17d' does not have authorization to perform action 'Microsoft.ContainerService/managedClusters/accessProfiles/listCredential/action' over scope '/subscriptions/my-sub-id'."
  cause: cluster-credentials-denied
- from: google-github-actions/auth#202
  text: 'Error: google-github-actions/auth failed with: failed to generate Google Cloud federated token for projects/my-project-id/locations/global/workloadIdentityPools/my-pool/providers/gh-provider: {"error":"invalid_target","error_description":"The target service indicated by the \"audience\" parameters is invalid.'
  cause: ci-pool-provider
- from: google-github-actions/auth#27
  text: 'Error: Action failed with error: Error: $ACTIONS_ID_TOKEN_REQUEST_TOKEN is not set'
  cause: ci-token-missing
- from: google-github-actions/setup-gcloud#430
  text: 'Error: google-github-actions/auth failed with: Error: Error message: Unable to get ACTIONS_ID_TOKEN_REQUEST_URL env variable'
  cause: ci-token-missing
- from: google-github-actions/auth#78
  text: 'Error: google-github-actions/auth failed with: Error: Failed to generate Google Cloud access token for ci@shop.iam.gserviceaccount.com: { "error": { "code": 403, "message": "The caller does not have permission", "status": "PERMISSION_DENIED" } }'
  cause: ci-attribute-unmapped
- from: external-secrets/external-secrets#2255
  text: "Warning  InvalidProviderConfig  10s (x14 over 51s)  secret-store  unable to get credentials: compute: Received 403 `Unable to generate access token; IAM returned 403 Forbidden: Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist)."
  cause: gke-member-mismatch
- from: GoogleCloudPlatform/gke-managed-certs#16
  text: 'googleapi: Error 403: Insufficient Permission: Request had insufficient authentication scopes.'
  cause: gke-node-metadata
- from: terraform-aws-modules/terraform-aws-eks#2422
  text: "│ Error: Unauthorized\n│ \n│   with module.eks.kubernetes_config_map.aws_auth[0],"
  cause: cluster-access-missing
- from: terraform-aws-modules/terraform-aws-eks#2422
  text: "E0126 17:51:30.930467 68146 memcache.go:238] couldn't get current server API group list: the server has asked for the client to provide credentials"
  cause: cluster-access-missing
- from: cloudposse/terraform-aws-eks-cluster#193
  text: '│ Error: configmaps "aws-auth" is forbidden: User "system:anonymous" cannot get resource "configmaps" in API group "" in the namespace "kube-system"'
  cause: The Terraform or Pulumi provider got an empty token
- from: terraform-aws-modules/terraform-aws-eks#1148
  text: 'Error: configmaps "aws-auth" is forbidden: User "system:serviceaccount:default:default" cannot get resource "configmaps" in API group "" in the namespace "kube-system"'
  cause: The pod runs as another service account
- from: MicrosoftDocs/azure-docs#112738
  text: 'Error from server (Forbidden): pods is forbidden: User "<MY_USER>@<DOMAIN>" cannot list resource "pods" in API group "" in the namespace "default"'
  cause: binding-subject-unmatched
- from: GoogleCloudPlatform/secrets-store-csi-driver-provider-gcp#165
  text: 'MountVolume.SetUp failed for volume "mysecret" : rpc error: code = Unknown desc = failed to mount secrets store objects for pod default/mypod, err: error connecting to provider "gcp": provider not found: provider "gcp"'
  cause: The Secrets Store CSI driver, or its provider
- from: hashicorp/vault-plugin-auth-kubernetes#49
  text: '{"errors":["service account name not authorized"]}'
  cause: vault-role-mismatch
- from: hashicorp/vault-k8s#308
  text: "  | URL: PUT https://<REDACTED>/v1/auth/kubernetes/login\n  | Code: 403. Errors:\n  | \n  | * permission denied"
  cause: Vault cannot ask the API server to verify the token
- from: kubernetes/kubeadm#809
  text: 'failed to run Kubelet: cannot create certificate signing request: Unauthorized'
  cause: bootstrap-token-expired
- from: sergelogvinov/karpenter-provider-proxmox#87
  text: '06:47:36.603845 2820 token.go:250] [discovery] Retrying due to error: could not find a JWS signature in the cluster-info ConfigMap for token ID'
  cause: Nothing signs cluster-info
- from: aws/karpenter-provider-aws#5310
  text: 'Unable to locate credentials. You can configure credentials by running "aws configure".'
  cause: irsa-annotation-missing
- from: Azure/azure-workload-identity#728
  text: 'unable to get secrets: azureBearerAuthorizer#WithAuthorization: Failed to refresh the Token for request to https://MYKEYVAULTURI/secrets: StatusCode=400 -- Original Error: adal: Refresh request failed. Response body: {"error":"invalid_request","error_description":"Identity not found"}'
  cause: azure-pod-label-missing
- from: Azure/secrets-store-csi-driver-provider-azure#1328
  text: 'failed to mount secrets store objects for pod. Status=403 Code="Forbidden"'
  cause: csi-permission
- from: kubernetes-sigs/external-dns#2055
  text: 'time="2021-04-19T16:27:25Z" level=error msg="googleapi: Error 401: Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or other valid authentication credential.'
  cause: gke-annotation-mismatch
- from: kubernetes-sigs/external-dns#237
  text: 'FATA[0000] No Auth Provider found for name "gcp"'
  cause: kubeconfig-plugin-missing
- from: kubernetes-sigs/external-dns#509
  text: 'time="2018-03-29T00:57:30Z" level=error msg="googleapi: Error 403: Forbidden, forbidden"'
  cause: The identity has no role
- from: kubernetes-sigs/external-dns#283
  text: 'time="2017-07-20T21:11:21Z" level=error msg="googleapi: Error 403: Insufficient Permission, insufficientPermissions"'
  cause: gke-node-metadata
- from: kubernetes-sigs/external-dns#2064
  text: 'level=error msg="Get \"https://dns.googleapis.com/dns/v1/projects/dev-gke/managedZones\": compute: Received 403 `Unable to generate access token; IAM returned 403 Forbidden: The caller does not have permission\nThis error could be caused by a missing IAM policy binding'
  cause: gke-member-mismatch
- from: kubernetes-sigs/external-dns#690
  text: 'time="2018-08-27T12:08:53Z" level=error msg="googleapi: Error 403: Request had insufficient authentication scopes., forbidden"'
  cause: gke-node-metadata
- from: pulumi/pulumi#7283
  text: 'configured Kubernetes cluster is unreachable: unable to load schema information from the API server: the server has asked for the client to provide credentials'
  cause: kubeconfig-ambient-override
- from: microsoft/azure-pipelines-tasks#14119
  text: '[error]Error: Kubernetes cluster unreachable: Get "http://localhost:8080/version?timeout=32s": dial tcp [::1]:8080: connect: connection refused'
  cause: kubeconfig-invalid
- from: open-toolchain/tekton-catalog#188
  text: 'Error from server (Forbidden): namespaces is forbidden: User "system:anonymous" cannot list resource "namespaces" in API group "" at the cluster scope'
  cause: kubeconfig-invalid
- from: pulumi/pulumi-kubernetes#2236
  text: 'error: could not get server version from Kubernetes: the server has asked for the client to provide credentials'
  cause: kubeconfig-expiring-credential
- from: kedacore/keda#4597
  text: '(combined from similar events): ChainedTokenCredential authentication failed POST https://login.microsoftonline.com/<TENANT ID>/oauth2/v2.0/token ------ RESPONSE 401 Unauthorized'
  cause: azure-issuer-mismatch
- from: kedacore/keda#3977
  text: 'ERROR azure_servicebus_scaler error {"type": "ScaledObject", "error": "error reading service account token - open : no such file or directory"}'
  cause: azure-pod-label-missing
- from: kedacore/keda#6418
  text: 'error parsing SQS queue metadata: awsAccessKeyID not found'
  cause: operator-no-identity
- from: kedacore/keda#6418
  text: "error getting service account: 'sqs-worker', error: annotation 'eks.amazonaws.com/role-arn' not found"
  cause: operator-no-identity
- from: kedacore/keda#5006
  text: 'ERROR scale_handler error resolving auth params {"type": "ScaledObject", "scalerIndex": 0, "error": "sources must contain at least one TokenCredential"}'
  cause: azure-pod-label-missing
