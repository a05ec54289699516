# At least one valid object of every built-in kind, for test_every_kind.py to mutate. NAME becomes a fresh name.
- {apiVersion: v1, kind: ConfigMap, data: {a: one}, binaryData: {b: b25l}}
- {apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: one}, binaryData: {b: b25l}}
- {apiVersion: v1, kind: Secret, type: Opaque, data: {a: b25l}}
- {apiVersion: v1, kind: Secret, type: example.com/own, immutable: true, data: {a: b25l}}
- {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 10.1.1.1}], ports: [{port: 80}]}]}
- {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, name: one, namespace: NAMESPACE}, reason: Tried}
- {apiVersion: v1, kind: LimitRange, spec: {limits: [{type: Pod, max: {example.com/toy: 2}}]}}
- {apiVersion: v1, kind: Namespace, spec: {finalizers: [kubernetes]}}
- {apiVersion: v1, kind: Node, spec: {podCIDR: 10.9.0.0/24, providerID: one}}
- {apiVersion: v1, kind: Node, spec: {}}
- {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: one}]}
- {apiVersion: v1, kind: ResourceQuota, spec: {hard: {example.com/toy: 2}}}
- {apiVersion: v1, kind: ResourceQuota, spec: {hard: {}, scopes: [Terminating]}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  spec: &claim
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 2Gi}}
    storageClassName: CLASS
    volumeName: one
- apiVersion: v1
  kind: PersistentVolume
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 2Gi}
    csi: {driver: one.example.com, volumeHandle: one}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [one]}]}]}}
- apiVersion: v1
  kind: Pod
  spec:
    automountServiceAccountToken: false
    activeDeadlineSeconds: 20
    tolerations: [{key: a, operator: Exists}]
    containers: [{name: main, image: "app:1"}]
- apiVersion: v1
  kind: PodTemplate
  template: &template
    metadata: {labels: {app: one, tier: one}}
    spec: {containers: [{name: main, image: "app:1"}]}
- {apiVersion: v1, kind: ReplicationController, spec: {selector: {app: one, tier: one}, template: *template}}
- {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}], selector: {app: one}}}
- {apiVersion: v1, kind: Service, spec: {clusterIP: None, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: one.example.com}}
- apiVersion: v1
  kind: Service
  spec: {type: LoadBalancer, loadBalancerClass: example.com/one, externalTrafficPolicy: Local, ports: [{port: 80}]}
- apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: &selector {matchLabels: {app: one, tier: one}}
    strategy: {rollingUpdate: {maxSurge: 1}}
    template:
      metadata: {labels: {app: one, tier: one}}
      spec:
        volumes: [{name: data, configMap: {name: one, items: [{key: a, path: a}]}}]
        securityContext: {runAsUser: 2}
        containers:
          - name: main
            image: "app:1"
            ports: [{name: web, containerPort: 80}]
            env: [{name: A, value: one}, {name: B, valueFrom: {secretKeyRef: {name: one, key: a}}}]
            resources: {requests: {cpu: 1}, limits: {cpu: 2}}
            volumeMounts: [{name: data, mountPath: /data}]
            livenessProbe: {httpGet: {port: web}}
            securityContext: {allowPrivilegeEscalation: false}
- {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: *selector, template: *template}}
- {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: *selector, template: *template}}
- apiVersion: apps/v1
  kind: StatefulSet
  spec:
    selector: *selector
    serviceName: one
    template: *template
    volumeClaimTemplates: [{metadata: {name: data, labels: {app: one}}, spec: *claim}]
- {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {a: one}}
- apiVersion: batch/v1
  kind: Job
  spec:
    template: &task
      metadata: {labels: {app: one}}
      spec: {restartPolicy: Never, containers: [{name: main, image: "app:1", readinessProbe: {httpGet: {port: 80}}}]}
- {apiVersion: batch/v1, kind: Job, spec: {suspend: true, template: *task}}
- {apiVersion: batch/v1, kind: Job, spec: {completionMode: Indexed, completions: 3, parallelism: 2, template: *task}}
- {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "1 * * * *", jobTemplate: {spec: {template: *task}}}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: one}
    maxReplicas: 3
    metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
- {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {maxUnavailable: 1, selector: *selector}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  webhooks: &webhooks
    - name: one.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {name: one, namespace: one}}
      rules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nothings]}]
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, webhooks: *webhooks}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  spec:
    validations: [{expression: "true"}]
    matchConstraints:
      resourceRules: [{apiGroups: [none.example.com], apiVersions: [v1], operations: [CREATE], resources: [nothings]}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  spec: {policyName: one, validationActions: [Warn]}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: toys.NAME.example.com}
  spec:
    group: NAME.example.com
    scope: Namespaced
    names: {kind: Toy, plural: toys}
    versions:
      - name: v1
        served: true
        storage: true
        schema: {openAPIV3Schema: {type: object, properties: {size: {type: string}}}}
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.NAME.example.com}
  spec: {group: NAME.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 10}
- apiVersion: certificates.k8s.io/v1
  kind: CertificateSigningRequest
  spec: {request: REQUEST, signerName: example.com/one, usages: [client auth]}
- {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: one}}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [], ports: [{port: 80}]}
- apiVersion: events.k8s.io/v1
  kind: Event
  eventTime: "2024-01-01T00:00:00.000000Z"
  regarding: {kind: Pod, name: one, namespace: NAMESPACE}
  action: Try
  reason: Tried
  type: Normal
  reportingController: example.com/one
  reportingInstance: one
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, spec: {priorityLevelConfiguration: {name: one}}}
- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: PriorityLevelConfiguration
  spec: {type: Limited, limited: {nominalConcurrencyShares: 1, limitResponse: {type: Reject}}}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/one}}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  spec:
    tls: [{hosts: [one.example.com]}]
    rules:
      - host: one.example.com
        http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: one, port: {number: 80}}}}]}
- apiVersion: networking.k8s.io/v1
  kind: IPAddress
  metadata: {name: 10.200.1.1}
  spec: {parentRef: {resource: toys, name: one}}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  spec: {podSelector: *selector, ingress: [{ports: [{port: 80}], from: [{ipBlock: {cidr: 10.1.0.0/16}}]}]}
- {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, spec: {cidrs: [10.201.0.0/24]}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: one}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: *rules}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: one}
  subjects: &subjects [{kind: ServiceAccount, name: one, namespace: one}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  roleRef: {kind: ClusterRole, name: one}
  subjects: *subjects
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, spec: {selectors: [{cel: {expression: "true"}}]}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceClaim
  spec: &devices {devices: {requests: [{name: one, exactly: {deviceClassName: one}}]}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, spec: {spec: *devices}}
- apiVersion: resource.k8s.io/v1
  kind: ResourceSlice
  spec: {driver: one.example.com, nodeName: one, pool: {name: one, generation: 1, resourceSliceCount: 1}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 5}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {attachRequired: false}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: one.example.com, nodeID: one}]}}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: one, nodeTopology: *selector}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: example.com/one, parameters: {a: one}}
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  spec: {attacher: one, nodeName: one, source: {persistentVolumeName: one}}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: one.example.com, parameters: {a: one}}
