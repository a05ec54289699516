#include "kube/constraints.h"

#include "kube/names.h"
#include "kube/schema_table.h"

enum {
    HIGHEST_PORT = 65535,
    LONGEST_CRON_JOB_NAME = 52,
    LONGEST_JOB_NAME = 63
};

static void report(Validator *validator, const Value *value, const char *problem) {
    if (problem) {
        violation_add(validator, VIOLATION_VALUE, value, "%s", problem);
    }
}

// An empty string is unset, which is another constraint's matter.
static void check_text(Validator *validator, const Value *value, const char *(*problem)(Text)) {
    report(validator, value, value_text(value).length ? problem(value->text) : NULL);
}

static void label_name(Validator *validator, const Value *value, const char *argument UNUSED) {
    check_text(validator, value, name_label_problem);
}

static void object_name(Validator *validator, const Value *value, const char *argument UNUSED) {
    check_text(validator, value, name_subdomain_problem);
}

static const char *host_problem(Text host) {
    return name_subdomain_problem(text_without_prefix(host, TEXT("*.")));
}

static void host(Validator *validator, const Value *value, const char *argument UNUSED) {
    check_text(validator, value, host_problem);
}

// With an argument, 0 is allowed and means unset.
static void port(Validator *validator, const Value *value, const char *argument) {
    int64_t number = value_integer(value, 1);
    if (number < (argument ? 0 : 1) || number > HIGHEST_PORT) {
        report(validator, value, "must be between 1 and 65535");
    }
}

static void port_or_name(Validator *validator, const Value *value, const char *argument) {
    port(validator, value, argument);
    check_text(validator, value, name_port_problem);
}

static void not_negative(Validator *validator, const Value *value, const char *argument UNUSED) {
    report(validator, value, value_integer(value, 0) < 0 ? "must not be negative" : NULL);
}

static void positive(Validator *validator, const Value *value, const char *argument UNUSED) {
    report(validator, value, value_integer(value, 1) < 1 ? "must be at least 1" : NULL);
}

static void at_most(Validator *validator, const Value *value, const char *argument) {
    int64_t most = 0;
    if (text_to_integer(text_of(argument), &most) && value_integer(value, 0) > most) {
        violation_add(validator, VIOLATION_VALUE, value, "must be at most %s", argument);
    }
}

// Of a string or a list of them. With an argument, ranges.
static void addresses(Validator *validator, const Value *value, const char *argument) {
    for (size_t index = 0; index < value_length(value); index++) {
        addresses(validator, value->items[index], argument);
    }
    check_text(validator, value, argument ? name_range_problem : name_address_problem);
}

static void resource_names(Validator *validator, const Value *value, const char *argument UNUSED) {
    for (size_t index = 0; index < value_member_count(value); index++) {
        Text name = value->members[index].key;
        if (!text_among(name, "cpu memory ephemeral-storage storage") && !text_contains(name, TEXT("/")) &&
            !text_starts_with(name, TEXT("hugepages-"))) {
            report(validator, value->members[index].value,
                   "must be cpu, memory, ephemeral-storage, or a resource with a domain before its name");
        }
    }
}

static void single_success(Validator *validator, const Value *value, const char *argument UNUSED) {
    at_most(validator, value_at(value, "successThreshold"), "1");
}

static void count_or_percent(Validator *validator, const Value *value, const char *argument) {
    Text text = value_text(value);
    int64_t number = 0;
    bool is_percent =
        text_ends_with(text, TEXT("%")) && text_to_integer(text_slice(text, 0, text.length - 1), &number);
    not_negative(validator, value, argument);
    if (value_is(value, VALUE_STRING) && !is_percent) {
        report(validator, value, "must be a number without quotes, or a percentage such as 25%");
    }
}

static void file_mode(Validator *validator, const Value *value, const char *argument UNUSED) {
    int64_t mode = value_integer(value, 0);
    report(validator, value,
           mode < 0 || mode > 0777 ? "must be at most 0777: octal takes a leading 0" : NULL);
}

static void choice(Validator *validator, const Value *value, const char *argument) {
    validate_choice(validator, value, text_of(argument));
}

static void labels(Validator *validator, const Value *value, const char *argument UNUSED) {
    for (size_t index = 0; index < value_member_count(value); index++) {
        const Member *label = &value->members[index];
        report(validator, label->value, name_key_problem(label->key));
        check_text(validator, label->value, name_label_value_problem);
    }
}

static void annotations(Validator *validator, const Value *value, const char *argument UNUSED) {
    for (size_t index = 0; index < value_member_count(value); index++) {
        Text key = value->members[index].key;
        if (name_key_problem(key)) {
            report(validator, value->members[index].value,
                   name_key_problem(text_lower(validator->arena, key)));
        }
    }
}

static void data_keys(Validator *validator, const Value *value, const char *argument UNUSED) {
    for (size_t index = 0; index < value_member_count(value); index++) {
        report(validator, value->members[index].value, name_data_key_problem(value->members[index].key));
    }
}

static void schedule(Validator *validator, const Value *value, const char *argument UNUSED) {
    check_text(validator, value, name_schedule_problem);
}

#define WORKLOADS "DeploymentSpec StatefulSetSpec DaemonSetSpec ReplicaSetSpec"
#define WEBHOOKS "MutatingWebhook ValidatingWebhook"
#define ROLLING "RollingUpdateDeployment RollingUpdateDaemonSet"
#define MODE_VOLUMES "SecretVolumeSource ConfigMapVolumeSource ProjectedVolumeSource DownwardAPIVolumeSource"

static const Constraint CONSTRAINTS[] = {
    {"ObjectMeta", "labels", labels},
    {"ObjectMeta", "annotations", annotations},
    {"LabelSelector", "matchLabels", labels},
    {"LabelSelectorRequirement", "operator", choice, "In|NotIn|Exists|DoesNotExist"},
    {"ConfigMap Secret", "data", data_keys},
    {"ConfigMap", "binaryData", data_keys},
    {"Secret", "stringData", data_keys},
    {"Secret", NULL, constrain_secret},

    {"PodSpec", NULL, constrain_pod},
    {"PodSpec", "nodeSelector", labels},
    {"PodSpec", "serviceAccountName", object_name},
    {"PodSpec", "hostname", label_name},
    {"PodSpec", "subdomain", label_name},
    {"PodTemplateSpec", NULL, constrain_required, "spec"},
    {"Container", NULL, constrain_required, "image"},
    {"Container Volume ServicePort", "name", label_name},
    {"ContainerPort", "name", port_or_name},
    {"ContainerPort", "containerPort", port},
    {"ContainerPort", "hostPort", port, "or 0"},
    {"HTTPGetAction TCPSocketAction", "port", port_or_name},
    {"Probe", NULL, constrain_one_of, "exec httpGet tcpSocket grpc"},
    {"EnvVar", NULL, constrain_environment},
    {"EnvVarSource", NULL, constrain_variable_source},
    {"EnvFromSource", NULL, constrain_one_of, "configMapRef secretRef"},
    {"ConfigMapEnvSource SecretEnvSource ConfigMapVolumeSource", NULL, constrain_required, "name"},
    {"SecretVolumeSource", NULL, constrain_required, "secretName"},
    {"SecretKeySelector ConfigMapKeySelector", NULL, constrain_required, "name key"},
    {"SecretKeySelector ConfigMapKeySelector SecretEnvSource ConfigMapEnvSource", "name", object_name},
    {"PersistentVolumeClaimVolumeSource", NULL, constrain_required, "claimName"},
    {"VolumeMount", NULL, constrain_required, "name mountPath"},
    {"Container Volume", NULL, constrain_required, "name"},
    {"Container", "livenessProbe", single_success},
    {"Container", "startupProbe", single_success},
    {"Probe", "terminationGracePeriodSeconds", positive},
    {"LifecycleHandler", NULL, constrain_exclusive, "exec httpGet tcpSocket sleep"},
    {"SecurityContext", NULL, constrain_privilege},
    {"SecurityContext PodSecurityContext", "runAsUser", not_negative},
    {"PodSpec", "activeDeadlineSeconds", positive},
    {"PodSpec", NULL, constrain_needed_with, "dnsConfig dnsPolicy None"},
    {"PodOS", "name", choice, "linux|windows"},
    {"HostAlias EndpointAddress", "ip", addresses},
    {"Toleration", NULL, constrain_toleration},
    {"Toleration", NULL, constrain_only_with, "tolerationSeconds effect NoExecute"},
    {"NodeSelectorRequirement LabelSelectorRequirement", NULL, constrain_needed_with,
     "values operator In NotIn"},
    {"NodeSelectorRequirement LabelSelectorRequirement", NULL, constrain_only_with,
     "values operator In NotIn Gt Lt"},
    {"WeightedPodAffinityTerm PreferredSchedulingTerm", "weight", at_most, "100"},
    {"WeightedPodAffinityTerm PreferredSchedulingTerm", "weight", positive},
    {"TopologySpreadConstraint", "maxSkew", positive},
    {"ResourceRequirements", "limits", resource_names},
    {"ResourceRequirements", "requests", resource_names},
    {"ResourceRequirements", NULL, constrain_resources},
    {"Volume", NULL, constrain_volume},
    {MODE_VOLUMES, "defaultMode", file_mode},
    {"KeyToPath", "mode", file_mode},

    {"Deployment StatefulSet DaemonSet Job CronJob Pod PersistentVolumeClaim Service JobTemplateSpec", NULL,
     constrain_required, "spec"},
    {WORKLOADS, NULL, constrain_workload},
    {WORKLOADS, "replicas", not_negative},
    {"DeploymentStrategy", NULL, constrain_strategy, "Recreate"},
    {"StatefulSetUpdateStrategy", NULL, constrain_strategy, "OnDelete"},
    {ROLLING, "maxSurge", count_or_percent},
    {ROLLING " PodDisruptionBudgetSpec", "maxUnavailable", count_or_percent},
    {"PodDisruptionBudgetSpec", "minAvailable", count_or_percent},
    {"PodDisruptionBudgetSpec", NULL, constrain_exclusive, "minAvailable maxUnavailable"},
    {"JobSpec", NULL, constrain_job},
    {"JobSpec", NULL, constrain_only_with, "backoffLimitPerIndex completionMode Indexed"},
    {"JobSpec", NULL, constrain_only_with, "successPolicy completionMode Indexed"},
    {"CronJobSpec", "schedule", schedule},
    {"HorizontalPodAutoscalerSpec", NULL, constrain_autoscaler},
    {"HorizontalPodAutoscalerSpec", "maxReplicas", positive},
    {"MetricSpec", "type", choice, "Resource|ContainerResource|Pods|Object|External"},
    {"MetricSpec", NULL, constrain_needed_with, "resource type Resource"},
    {"MetricTarget", "type", choice, "Utilization|Value|AverageValue"},
    {"MetricTarget", "averageUtilization", positive},
    {"PersistentVolumeClaimSpec", NULL, constrain_claim},
    {"PersistentVolumeSpec", NULL, constrain_required, "accessModes capacity"},
    {"StorageClass", "reclaimPolicy", choice, "Delete|Retain"},

    {"ServiceSpec", NULL, constrain_service},
    {"ServiceSpec", "selector", labels},
    {"ServiceSpec", NULL, constrain_only_with, "loadBalancerSourceRanges type LoadBalancer"},
    {"ServiceSpec", NULL, constrain_only_with, "loadBalancerClass type LoadBalancer"},
    {"ServiceSpec", NULL, constrain_only_with, "allocateLoadBalancerNodePorts type LoadBalancer"},
    {"ServiceSpec", "loadBalancerSourceRanges", addresses, "ranges"},
    {"ServiceSpec", "externalIPs", addresses},
    {"IPBlock", "cidr", addresses, "ranges"},
    {"IPBlock", "except", addresses, "ranges"},
    {"NetworkPolicyPeer", NULL, constrain_exclusive, "ipBlock podSelector"},
    {"NetworkPolicyPeer", NULL, constrain_exclusive, "ipBlock namespaceSelector"},
    {"ServicePort", "port", port},
    {"ServicePort", "targetPort", port_or_name, "or 0"},
    {"ServicePort", "nodePort", port, "or 0"},
    {"NetworkPolicyPort", "port", port_or_name},
    {"IngressRule", "host", host},
    {"HTTPIngressPath", NULL, constrain_ingress_path},
    {"ServiceBackendPort", "name", label_name},
    {"ServiceBackendPort", NULL, constrain_one_of, "name number"},
    {"IngressServiceBackend", NULL, constrain_required, "name port"},
    {"IngressClassSpec", NULL, constrain_required, "controller"},

    {WEBHOOKS, "timeoutSeconds", at_most, "30"},
    {"RuleWithOperations", NULL, constrain_required, "apiGroups apiVersions operations resources"},
    {"WebhookClientConfig", NULL, constrain_one_of, "url service"},
    {"Subject", NULL, constrain_subject},

    {"RoleRef", "kind", choice, "Role|ClusterRole"},
    {"RoleRef", "apiGroup", choice, "rbac.authorization.k8s.io"},
    {"PolicyRule", NULL, constrain_policy_rule},
    {"ClusterRoleBinding", NULL, constrain_cluster_binding},
    {"CustomResourceDefinition", NULL, constrain_definition},
    {"CustomResourceConversion", "strategy", choice, "None|Webhook"},
    {"CustomResourceDefinitionSpec", "scope", choice, "Namespaced|Cluster"},
};

// Required by the OpenAPI document, but the server has a default or does without.
static const char UNENFORCED[] =
    "RoleRef.apiGroup HTTPHeader.value Sysctl.value PriorityClass.value ControllerRevision.revision "
    "CSIDriver.spec CSINode.spec CSINodeSpec.drivers EndpointSlice.endpoints LimitRangeSpec.limits "
    "SleepAction.seconds ISCSIVolumeSource.lun ISCSIPersistentVolumeSource.lun TokenRequest.audience "
    "CustomResourceDefinitionVersion.served CustomResourceDefinitionVersion.storage "
    "DeviceClass.spec ResourceClaim.spec ResourceClaimTemplate.spec ResourceClaimTemplateSpec.spec ResourcePool.generation "
    "CustomResourceConversion.strategy APIServiceSpec.groupPriorityMinimum StatefulSetSpec.serviceName";

bool constraint_is_enforced(Schema structure, Text field) {
    SCRATCH(scratch);
    Text name = text_format(scratch, "%.*s.%.*s", TEXT_ARG(schema_name(structure)), TEXT_ARG(field));
    return !text_among(name, UNENFORCED);
}

static const Constraints *constraints_of(Validator *validator, Schema schema) {
    Constraints **found = &validator->constraints[built_in_type_index(schema.built_in)];
    if (!*found) {
        *found = ARENA_NEW(validator->arena, Constraints);
        for (size_t index = 0; index < COUNT_OF(CONSTRAINTS); index++) {
            if (text_among(schema_name(schema), CONSTRAINTS[index].types)) {
                VECTOR_PUSH(validator->arena, *found, &CONSTRAINTS[index]);
            }
        }
    }
    return *found;
}

void validate_constraints(Validator *validator, Schema schema, const Value *value) {
    const Constraints *constraints = constraints_of(validator, schema);
    for (size_t index = 0; index < constraints->count; index++) {
        const Constraint *constraint = constraints->items[index];
        const Value *subject = constraint->field ? value_get(value, text_of(constraint->field)) : value;
        if (!value_is(subject, VALUE_NULL)) {
            constraint->check(validator, subject, constraint->argument);
        }
    }
}

static const char *object_name_problem(ObjectId id) {
    if (object_id_is(id, "Service Namespace StatefulSet.apps")) {
        bool starts_with_digit = id.name.data[0] >= '0' && id.name.data[0] <= '9';
        return starts_with_digit && text_is(id.kind, "Service") ? "must start with a letter"
                                                                : name_label_problem(id.name);
    }
    if (id.name.length > LONGEST_CRON_JOB_NAME && object_id_is(id, "CronJob.batch")) {
        return "must be at most 52 characters long";
    }
    if (id.name.length > LONGEST_JOB_NAME && object_id_is(id, "Job.batch")) {
        return "must be at most 63 characters long, because it becomes a label";
    }
    const char *problem = name_subdomain_problem(id.name);
    bool is_free = problem && (text_among(id.group, "rbac.authorization.k8s.io certificates.k8s.io policy "
                                                    "apiregistration.k8s.io") ||
                               text_among(id.kind, "Event IPAddress CSIDriver LeaseCandidate"));
    return is_free ? name_segment_problem(id.name) : problem;
}

void validate_object_name(Validator *validator, const Value *object) {
    const Value *name = value_at(object, "metadata.name");
    ObjectId id = {api_version_group(value_text_at(object, "apiVersion")), value_text_at(object, "kind"),
                   .name = value_text(name)};
    report(validator, name, id.name.length ? object_name_problem(id) : NULL);
}
