# ValidatingAdmissionPolicy in depth. Every policy is confined to its case's namespace.
.paths:
  - &maps /api/v1/namespaces/$ns/configmaps
  - &policies /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  - &bindings /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
  - &its-binding /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/$ns
  - &rbac /apis/rbac.authorization.k8s.io/v1/clusterroles
.bodies:
  - &m {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}
  - &here {matchLabels: {kubernetes.io/metadata.name: $ns}}
  - &rule {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  - &secrets {apiVersion: v1, kind: Secret}
  - &policy
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: $ns}
    spec:
      matchConstraints: {namespaceSelector: *here, resourceRules: [*rule]}
      validations: [{expression: has(object.data), message: data is needed}]
  - &binding
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: $ns}
    spec: {policyName: $ns, validationActions: [Deny]}
.steps:
  - &try {post: "/api/v1/namespaces/$ns/configmaps?dryRun=All", body: *m}
  - &define {post: *policies, body: *policy, only: []}
  - &bind {post: *bindings, body: *binding, only: []}
  - &unbind {delete: *its-binding, only: []}
  - &secret {post: /api/v1/namespaces/$ns/secrets, body: *secrets, only: []}
  - &try-policy {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies?dryRun=All", body: *policy}
  - &try-binding {post: "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings?dryRun=All", body: *binding}

excluded rules, names and a binding's own rules narrow a policy:
  - {<<: *define, set: {spec.matchConstraints.excludeResourceRules: [{<<: *rule, resourceNames: [free]}]}}
  - {<<: *bind, set: {spec.matchResources.resourceRules: [{<<: *rule, operations: [CREATE]}]}}
  - {<<: *try, until: {code: 422}}
  - {<<: *try, set: {metadata.name: free}}
  - {post: *maps, body: *m, set: {data: {a: b}}, only: []}
  - {patch: /api/v1/namespaces/$ns/configmaps/m, body: {data: null}}
  - *unbind

a policy sees an object in the version that its rule names:
  - <<: *define
    set:
      spec.matchConstraints.resourceRules: [{apiGroups: [autoscaling], apiVersions: [v1], resources: [horizontalpodautoscalers], operations: [CREATE]}]
      spec.validations: [{expression: "false", messageExpression: "object.apiVersion + ' ' + request.kind.version + ' ' + request.requestKind.version"}]
  - *bind
  - post: /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers?dryRun=All
    body: {metadata: {name: h}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: d}}}
    until: {code: 422}
    says: autoscaling/v1 v1 v2
  - *unbind

expressions read the request, the namespace and the authorizer:
  - <<: *define
    set:
      spec.validations:
        - {expression: "request.dryRun && request.namespace == namespaceObject.metadata.name && oldObject == null"}
        - {expression: "namespaceObject.status.phase == 'Active' && request.options.kind == 'CreateOptions'"}
        - {expression: "authorizer.requestResource.check('create').allowed() && authorizer.path('/x').check('get').allowed()"}
        - {expression: "!authorizer.serviceAccount(request.namespace, 'a').group('').resource('pods').namespace('a').check('get').allowed()"}
        - {expression: has(object.data), message: data is needed, reason: RequestEntityTooLarge}
  - *bind
  - {<<: *try, until: {code: 413}, says: data is needed}
  - {<<: *try, set: {data: {a: b}}}
  - {post: *maps, body: *m, says: "failed expression: request.dryRun"}
  - {<<: *try, set: {metadata: {generateName: g-}}, only: [reason, details.kind]}
  - *unbind

a variable fails only the expression that reads it, and may be optional or opaque:
  - <<: *define
    set:
      spec.variables:
        - {name: size, expression: quantity(object.data.size)}
        - {name: mode, expression: "object.?data.?mode"}
        - {name: small, expression: "variables.size.isLessThan(quantity('1Gi'))"}
      spec.validations: [{expression: "variables.mode.orValue('') == 'any' || variables.small", message: too large}]
  - *bind
  - {<<: *try, until: {code: 422}, says: no such key}
  - {<<: *try, set: {data: {mode: any}}}
  - {<<: *try, set: {data: {size: 1Mi}}}
  - {<<: *try, set: {data: {size: 2Gi}}, says: too large}
  - *unbind

a message expression that is unusable gives way to the message:
  - {<<: *define, set: {spec.validations: [{expression: "false", message: fallback, messageExpression: "'' + object.data.say"}]}}
  - *bind
  - {<<: *try, until: {code: 422}, says: fallback}
  - {<<: *try, set: {data: {say: " "}}, says: fallback}
  - {<<: *try, set: {data: {say: "a\nb"}}, says: fallback}
  - {<<: *try, set: {data: {say: hello}}, says: hello}
  - *unbind

every parameter that a selector finds must pass:
  - {<<: *secret, set: {metadata: {name: a, labels: {bans: a}}}}
  - {<<: *secret, set: {metadata: {name: b, labels: {bans: b}}}}
  - {<<: *define, set: {spec.paramKind: *secrets, spec.validations: [{expression: object.metadata.name != params.metadata.labels.bans}]}}
  - {<<: *bind, set: {spec.paramRef: {selector: {}, parameterNotFoundAction: Allow}}}
  - {<<: *try, set: {metadata.name: b}, until: {code: 422}}
  - {<<: *try, set: {metadata.name: a}}
  - *try
  - {patch: *its-binding, body: {spec: {paramRef: {selector: {matchLabels: {bans: z}}}}}, only: [metadata.generation]}
  - {<<: *try, set: {metadata.name: b}, until: {code: 201}}
  - *unbind

a binding that cannot be applied denies even if it only warns:
  - {<<: *define, set: {spec.paramKind: {apiVersion: v1, kind: Namespace}, spec.validations: [{expression: params.metadata.name != 'default'}]}}
  - {<<: *bind, set: {spec.validationActions: [Warn], spec.paramRef: {name: default, namespace: $ns, parameterNotFoundAction: Allow}}}
  - {<<: *try, until: {code: 422}}
  - {patch: *its-binding, body: {spec: {paramRef: {namespace: null}}}, only: []}
  - {<<: *try, until: {code: 201}}
  - *unbind

a policy whose parameter kind is unknown denies:
  - {<<: *define, set: {spec.paramKind: {apiVersion: example.com/v1, kind: Missing}}}
  - *bind
  - {<<: *try, set: {data: {a: b}}, until: {code: 422}}
  - *unbind

a false match condition outweighs one that fails:
  - <<: *define
    set:
      spec.matchConditions: [{name: a, expression: object.data.a == 'b'}, {name: b, expression: object.metadata.name == 'm'}]
  - *bind
  - {<<: *try, until: {code: 422}}
  - {<<: *try, set: {metadata.name: other}}
  - *unbind

an audit annotation that fails denies even if the binding only audits:
  - {<<: *define, set: {spec.validations: [{expression: "false"}], spec.auditAnnotations: [{key: k, valueExpression: string(object.data.a)}]}}
  - {<<: *bind, set: {spec.validationActions: [Audit]}}
  - {<<: *try, until: {code: 422}}
  - {<<: *try, set: {data: {a: b}}}
  - *unbind

parameters may be named only by someone who can read them:
  - post: *rbac
    body:
      metadata: {name: $ns}
      rules:
        - {apiGroups: [admissionregistration.k8s.io], resources: ["*"], verbs: [create]}
        - {apiGroups: [""], resources: [secrets], resourceNames: [open], verbs: [get]}
        - {apiGroups: [""], resources: [configmaps], verbs: [get]}
    only: []
  - post: /apis/rbac.authorization.k8s.io/v1/clusterrolebindings
    body: {metadata: {name: $ns}, roleRef: {kind: ClusterRole, name: $ns}, subjects: [{kind: User, name: $ns}]}
    only: []
  - {<<: *try-policy, headers: &author {Impersonate-User: $ns}, set: {spec.paramKind: {apiVersion: v1, kind: ConfigMap}}, until: {code: 201}, only: []}
  - {<<: *try-policy, headers: *author, set: {spec.paramKind: *secrets}}
  - &open {<<: *try-binding, headers: *author, set: {spec.paramRef: {name: open, parameterNotFoundAction: Deny}}}
  - {<<: *define, set: {spec.paramKind: *secrets}}
  - {<<: *open, until: {code: 201}}
  - {<<: *open, set: {spec.paramRef: {name: closed, parameterNotFoundAction: Deny}}}
  - {<<: *open, set: {spec.paramRef: {selector: {}, parameterNotFoundAction: Deny}}}
  - {<<: *define, set: {metadata.name: maps-$ns, spec.paramKind: {apiVersion: v1, kind: ConfigMap}}}
  - {<<: *open, set: {spec.policyName: maps-$ns, spec.paramRef: {name: a, parameterNotFoundAction: Deny}}, until: {code: 201}}
  - {<<: *open, set: {spec.policyName: maps-$ns, spec.paramRef: {selector: {}, parameterNotFoundAction: Deny}}}

expressions are checked against the types of their inputs:
  - <<: *try-policy
    set:
      spec.variables:
        - {name: early, expression: variables.late}
        - {name: late, expression: "1"}
        - {name: namespace, expression: " "}
        - {name: a-b, expression: object.data}
        - {name: "", expression: "true"}
      spec.matchConditions: [{name: a, expression: variables.late == 1}, {name: b, expression: request.dryRun}, {name: c, expression: request.name}]
      spec.validations:
        - {expression: object.immutable}
        - {expression: request.nope == 1}
        - {expression: namespaceObject.kind == ''}
        - {expression: variables.late}
        - {expression: variables.late == 'a'}
        - {expression: has(variables.late) && variables.early == 1}
        - {expression: "true", messageExpression: object.metadata.name}
        - {expression: "true", messageExpression: "authorizer.path('/').check('get').reason()"}
        - {expression: "authorizer.group('').check('get').allowed()"}
        - {expression: "", message: " ", messageExpression: " ", reason: Unauthorized}
        - {expression: "true", message: "a\nb"}
      spec.auditAnnotations:
        - {key: a, valueExpression: object.kind}
        - {key: a, valueExpression: "null"}
        - {key: a/b, valueExpression: ""}

every field of a policy is validated:
  - {<<: *try-policy, set: {spec: {}}}
  - {<<: *try-policy, set: {spec.failurePolicy: Maybe, spec.paramKind: {}, spec.matchConstraints: {matchPolicy: Loose}}}
  - {<<: *try-policy, set: {spec.paramKind: {apiVersion: a/b/c, kind: a_b}}}
  - {<<: *try-policy, set: {spec.paramKind: {apiVersion: A/, kind: B}}}
  - <<: *try-policy
    set:
      spec.matchConstraints:
        namespaceSelector: {matchLabels: {"a b": c}}
        objectSelector: {matchExpressions: [{key: a, operator: In}]}
        resourceRules: [{<<: *rule, resourceNames: [a, a, b/c], scope: Wide}]
        excludeResourceRules: [{}]

every field of a binding is validated:
  - {<<: *try-binding, set: {spec: {}}}
  - {<<: *try-binding, set: {spec: {policyName: A, validationActions: [Deny, Deny, Shout], paramRef: {}}}}
  - {<<: *try-binding, set: {spec.paramRef: {name: a/b, selector: {matchLabels: {"a b": c}}, parameterNotFoundAction: Shrug}}}
  - {<<: *try-binding, set: {spec.matchResources: {matchPolicy: Loose, resourceRules: [{}]}}}
  - {<<: *try-binding, set: {spec.matchResources: {excludeResourceRules: [*rule]}}}
