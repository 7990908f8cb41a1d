title: A node does not join, or refuses its password
symptoms:
  - message: "`cannot create certificate signing request: Unauthorized`"
    signs: [certificate signing request unauthorized]
    causes: &refused
      - bootstrap-token-expired
      - bootstrap-token-unknown
      - bootstrap-token-malformed
      - bootstrap-token-group
      - bootstrap-tokens-refused
      - bootstrap-token-managed-cluster
    commands: &token
      kubeauth doctor bootstrap --token-file FILE: It examines the node's token, and says why the cluster refuses it.

  - message: "A bare `401 Unauthorized` for a bootstrap token"
    kind: vague
    signs: [bare 401, bootstrap ... unauthorized, unauthorized ... bootstrap]
    causes: *refused
    commands: *token

  - message: "`could not find a JWS signature in the cluster-info ConfigMap`"
    signs: [jws (signature|signed token) in the cluster info, is invalid for this cluster or it has expired]
    causes:
      - bootstrap-token-expired
      - bootstrap-token-unknown
      - cause: Nothing signs cluster-info with this token
        fix: Set usage-bootstrap-signing to "true" in the token's Secret, and run the controller manager with bootstrapsigner.
        shown_by: kubectl get configmap cluster-info -n kube-public -o yaml
    commands: *token

  - message: "`certificatesigningrequests.certificates.k8s.io is forbidden`"
    signs:
      - certificatesigningrequests certificates k8s io is forbidden(?! user system (anonymous|serviceaccount))( user)?
      - user system bootstrap \w+ cannot
    causes: [bootstrap-token-forbidden, bootstrap-token-rbac-missing, binding-grants-nothing]
    commands: *token

  - message: "The node's certificate request stays `Pending`"
    signs:
      - (csrs?|certificate signing request|certificate request) ... pending
      - request stays pending
    causes: [node-certificate-unapproved]
    commands:
      kubectl get csr: It shows who asked, and for which signer.

  - message: "`Instances failed to join the kubernetes cluster`, or `Unable to register node with API server`"
    signs:
      - instances failed to join
      - unable to register node ... (unauthorized|forbidden)
      - nodes (never join|turn notready)
    causes:
      - eks-node-not-mapped
      - aws-auth-malformed
      - eks-principal-arn
      - cause: The nodes cannot reach the API server
        fix: Check their subnets' routes, the security groups and the cluster's endpoint access.
    commands:
      journalctl -u kubelet: Do this on the node. Unauthorized points to the access entry or aws-auth, and a timeout to the network.

  - message: The stored password opens no node
    signs:
      - password (opens no|does not open)( the)? nodes?
    causes: [node-password-published-early, node-password-not-awaited, node-password-bad-hash]
    commands:
      kubeauth vks -n NAMESPACE: On vSphere Kubernetes Service, it says whether a rotation was interrupted.
