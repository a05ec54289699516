#include "kube/constraints.h"

#include "kube/pod.h"
#include "kube/quantity.h"
#include "kube/selector.h"
#include "value/path.h"

static bool is_set(const Value *map, const char *path) {
    return !value_is(value_at(map, path), VALUE_NULL);
}

static void report_clash(Validator *validator, const Value *first, Text first_key, const Value *second) {
    violation_add(validator, VIOLATION_EXCLUSIVE, second, "cannot be set together with %.*s",
                  TEXT_ARG(first_key))
        ->other = first;
}

// An empty map is left to the checks of its own fields.
void constrain_required(Validator *validator, const Value *value, const char *argument) {
    Text keys = text_of(argument);
    Text key;
    while (text_next(&keys, ' ', &key)) {
        const Value *member = value_get(value, key);
        if (value_is_empty(member) && !value_is(member, VALUE_MAP)) {
            violation_add_missing(validator, value, key);
        }
    }
}

// Says whether any is set. With no `keys`, every member but the name counts.
static bool check_exclusive(Validator *validator, const Value *map, const char *keys) {
    const Member *first = NULL;
    for (size_t index = 0; index < value_member_count(map); index++) {
        const Member *member = &map->members[index];
        bool counts = keys ? text_among(member->key, keys) : value_is(member->value, VALUE_MAP);
        bool is_unset = value_is(member->value, VALUE_STRING)
                            ? !member->value->text.length
                            : text_is(member->key, "number") && !value_integer(member->value, 1);
        if (!counts || value_is(member->value, VALUE_NULL) || is_unset) {
            continue;
        }
        if (first) {
            report_clash(validator, first->value, first->key, member->value);
        }
        first = first ? first : member;
    }
    return first != NULL;
}

// A misspelt field explains whatever else seems wrong with its map.
static bool has_unknown_field(const Validator *validator, const Value *map) {
    for (size_t index = 0; index < validator->violations.count; index++) {
        const Violation *violation = &validator->violations.items[index];
        if (violation->kind == VIOLATION_UNKNOWN_FIELD && value_get(map, violation->key) == violation->node) {
            return true;
        }
    }
    return false;
}

void constrain_exclusive(Validator *validator, const Value *value, const char *argument) {
    check_exclusive(validator, value, argument);
}

void constrain_one_of(Validator *validator, const Value *value, const char *argument) {
    if (!check_exclusive(validator, value, argument) && !has_unknown_field(validator, value)) {
        Text choices = text_replace(validator->arena, text_of(argument), TEXT(" "), TEXT(", "));
        violation_add(validator, VIOLATION_VALUE, value, "needs one of %.*s", TEXT_ARG(choices));
    }
}

// Where its feature gate is off, the server drops fileKeyRef before it looks.
void constrain_variable_source(Validator *validator, const Value *value, const char *argument UNUSED) {
    ConstraintCheck *check = is_set(value, "fileKeyRef") ? constrain_exclusive : constrain_one_of;
    check(validator, value, "fieldRef resourceFieldRef configMapKeyRef secretKeyRef");
}

typedef struct Condition {
    Text field;
    Text other;
    const char *values;
    bool holds;
} Condition;

static Condition read_condition(const Value *map, const char *argument) {
    Text rest = text_of(argument);
    Condition condition = {0};
    text_next(&rest, ' ', &condition.field);
    text_next(&rest, ' ', &condition.other);
    condition.values = rest.data;
    condition.holds = text_among(value_text(value_get(map, condition.other)), condition.values);
    return condition;
}

// A fault in the other field has been reported already, and would explain this one.
static bool is_faulted(const Validator *validator, const Value *node) {
    for (size_t index = 0; index < validator->violations.count; index++) {
        if (validator->violations.items[index].node == node) {
            return true;
        }
    }
    return false;
}

void constrain_only_with(Validator *validator, const Value *value, const char *argument) {
    Condition condition = read_condition(value, argument);
    const Value *field = value_get(value, condition.field);
    if (!value_is_empty(field) && !condition.holds &&
        !is_faulted(validator, value_get(value, condition.other))) {
        violation_add(
            validator, VIOLATION_VALUE, field, "can be set only where %.*s is %s", TEXT_ARG(condition.other),
            text_replace(validator->arena, text_of(condition.values), TEXT(" "), TEXT(" or ")).data);
    }
}

void constrain_needed_with(Validator *validator, const Value *value, const char *argument) {
    Condition condition = read_condition(value, argument);
    if (condition.holds && value_is_empty(value_get(value, condition.field))) {
        violation_add_missing(validator, value, condition.field);
    }
}

void constrain_privilege(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *escalation = value_at(value, "allowPrivilegeEscalation");
    if (value_true_at(value, "privileged") && value_is(escalation, VALUE_BOOLEAN) && !escalation->boolean) {
        violation_add(validator, VIOLATION_VALUE, escalation, "cannot be false in a privileged container");
    }
}

void constrain_toleration(Validator *validator, const Value *value, const char *argument UNUSED) {
    if (!text_is(value_text_at(value, "operator"), "Exists")) {
        constrain_required(validator, value, "key");
    } else if (value_text_at(value, "value").length) {
        violation_add(validator, VIOLATION_VALUE, value_at(value, "value"),
                      "must be empty where operator is Exists");
    }
}

// Flow control has a Subject of its own, with other fields.
void constrain_subject(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *group = value_at(value, "apiGroup");
    validate_choice(validator, value_at(value, "kind"), TEXT("ServiceAccount|User|Group"));
    if (!text_is(value_text_at(value, "kind"), "ServiceAccount")) {
        validate_choice(validator, group, TEXT("rbac.authorization.k8s.io"));
    } else if (value_text(group).length) {
        violation_add(validator, VIOLATION_VALUE, group, "must be empty for a ServiceAccount");
    }
}

void constrain_volume(Validator *validator, const Value *value, const char *argument UNUSED) {
    if (!has_unknown_field(validator, value)) {
        check_exclusive(validator, value, NULL);
    }
}

void constrain_environment(Validator *validator, const Value *value, const char *argument UNUSED) {
    if (is_set(value, "valueFrom") && value_text_at(value, "value").length) {
        report_clash(validator, value_at(value, "value"), TEXT("value"), value_at(value, "valueFrom"));
    }
}

void constrain_resources(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *requests = value_at(value, "requests");
    for (size_t index = 0; index < value_member_count(requests); index++) {
        const Member *request = &requests->members[index];
        const Value *limit = value_get(value_at(value, "limits"), request->key);
        long double requested = 0;
        long double most = 0;
        if (quantity_parse(request->value, &requested) && quantity_parse(limit, &most) && requested > most &&
            !quantity_equal(request->value, limit)) {
            violation_add(validator, VIOLATION_VALUE, request->value, "must not be above its limit")->other =
                limit;
        }
    }
}

static void add_names(Table *names, const Value *list, const char *path) {
    for (size_t index = 0; index < value_length(list); index++) {
        table_add(names, value_text_at(list->items[index], path));
    }
}

static void report_missing_volume(Validator *validator, const Table *volumes, const Value *name) {
    Texts known = {0};
    for (size_t index = 0; index < volumes->count && validator->violations.count < VIOLATION_LIMIT; index++) {
        VECTOR_PUSH(validator->arena, &known, volumes->entries[index].key);
    }
    violation_add(validator, VIOLATION_VALUE, name, "names no volume of the pod")->suggestion =
        texts_nearest(&known, name->text);
}

static void check_mounts(Validator *validator, const Value *spec, const Value *mounts, Table *volumes) {
    if (value_length(mounts) && !volumes->count) {
        add_names(volumes, value_at(spec, "volumes"), "name");
        add_names(volumes, value_at(validator->root, "spec.volumeClaimTemplates"), "metadata.name");
    }
    for (size_t index = 0; index < value_length(mounts); index++) {
        const Value *name = value_at(mounts->items[index], "name");
        if (value_text(name).length && !table_get(volumes, name->text)) {
            report_missing_volume(validator, volumes, name);
        }
    }
}

// Names that repeat within one keyed list are found by the schema; these are the others.
static void check_unique_names(Validator *validator, const Value *first, const Value *second) {
    Table names = {.arena = validator->arena};
    add_names(&names, first, "name");
    for (size_t index = 0; index < value_length(second); index++) {
        const Value *name = value_at(second->items[index], "name");
        if (value_text(name).length &&
            (first ? table_get(&names, name->text) != NULL : !table_add(&names, name->text))) {
            violation_add(validator, VIOLATION_VALUE, name, "is used twice");
        }
    }
}

void constrain_pod(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *main_containers = value_at(value, "containers");
    if (value_is(main_containers, VALUE_LIST) && !main_containers->count) {
        violation_add_missing(validator, value, TEXT("containers"));
    }
    if (value_length(value_at(value, "initContainers"))) {
        check_unique_names(validator, value_at(value, "initContainers"), main_containers);
    }
    Values containers = pod_containers(validator->arena, value);
    Table volumes = {.arena = validator->arena};
    for (size_t index = 0; index < containers.count; index++) {
        if (!has_unknown_field(validator, value)) {
            check_mounts(validator, value, value_at(containers.items[index], "volumeMounts"), &volumes);
        }
        if (value_length(value_at(containers.items[index], "ports")) > 1) {
            check_unique_names(validator, NULL, value_at(containers.items[index], "ports"));
        }
    }
}

void constrain_workload(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *selector = value_at(value, "selector");
    const Value *labels = value_at(value, "template.metadata.labels");
    const Value *policy = value_at(value, "template.spec.restartPolicy");
    // A mistyped label or a misplaced field would be reported a second time here.
    bool sound = !validator->violations.count && value_is(selector, VALUE_MAP);
    if (sound && value_is_empty(value_at(selector, "matchLabels")) &&
        value_is_empty(value_at(selector, "matchExpressions"))) {
        violation_add(validator, VIOLATION_VALUE, selector, "must not be empty");
    } else if (sound && is_set(value, "template") && !selector_matches(selector, labels)) {
        violation_add(validator, VIOLATION_VALUE, selector, "does not match the labels of the pod template")
            ->other = labels;
    }
    if (text_among(value_text(policy), "Never OnFailure")) {
        violation_add(validator, VIOLATION_VALUE, policy, "must be Always here");
    }
}

void constrain_job(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *spec = value_at(value, "template.spec");
    const Value *policy = value_at(spec, "restartPolicy");
    if (text_is(value_text(policy), "Always")) {
        violation_add(validator, VIOLATION_VALUE, policy, "must be Never or OnFailure in a Job");
    } else if (value_is(spec, VALUE_MAP)) {
        constrain_required(validator, spec, "restartPolicy");
    }
}

static bool is_zero(const Value *amount) {
    return value_integer(amount, 1) == 0 || text_is(value_text(amount), "0%");
}

void constrain_strategy(Validator *validator, const Value *value, const char *argument) {
    const Value *rolling = value_at(value, "rollingUpdate");
    if (text_is(value_text_at(value, "type"), argument) && !value_is(rolling, VALUE_NULL)) {
        report_clash(validator, value_at(value, "type"), text_format(validator->arena, "type %s", argument),
                     rolling);
    } else if (is_zero(value_at(rolling, "maxSurge")) && is_zero(value_at(rolling, "maxUnavailable"))) {
        violation_add(validator, VIOLATION_VALUE, rolling, "must allow a surge or an unavailable pod");
    }
}

void constrain_service(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *ports = value_at(value, "ports");
    Text type = text_or(value_text_at(value, "type"), TEXT("ClusterIP"));
    const Value *address = value_at(value, "clusterIP");
    bool headless =
        text_is(value_text(address), "None") || value_has_text(value_at(value, "clusterIPs"), TEXT("None"));
    if (text_is(type, "ExternalName")) {
        constrain_required(validator, value, "externalName");
    } else if (!headless) {
        constrain_required(validator, value, "ports");
    } else if (address && text_among(type, "NodePort LoadBalancer")) {
        violation_add(validator, VIOLATION_VALUE, address, "cannot be None in a Service of this type");
    }
    if (value_is_empty(value_at(value, "externalIPs"))) {
        constrain_only_with(validator, value, "externalTrafficPolicy type NodePort LoadBalancer");
    }
    for (size_t index = 0; index < value_length(ports); index++) {
        const Value *node_port = value_at(ports->items[index], "nodePort");
        if (text_is(type, "ClusterIP") && value_integer(node_port, 0)) {
            violation_add(validator, VIOLATION_VALUE, node_port,
                          "needs a Service of type NodePort or LoadBalancer");
        }
        if (ports->count > 1 && value_is(ports->items[index], VALUE_MAP)) {
            constrain_required(validator, ports->items[index], "name");
        }
    }
    if (value_length(ports) > 1) {
        check_unique_names(validator, NULL, ports);
    }
}

void constrain_claim(Validator *validator, const Value *value, const char *argument UNUSED) {
    constrain_required(validator, value, "accessModes resources");
    const Value *resources = value_at(value, "resources");
    if (value_is(resources, VALUE_MAP)) {
        constrain_required(validator, resources, "requests");
    }
    if (value_is(value_at(resources, "requests"), VALUE_MAP)) {
        constrain_required(validator, value_at(resources, "requests"), "storage");
    }
}

void constrain_autoscaler(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *most = value_at(value, "maxReplicas");
    if (value_integer(most, INT64_MAX) < value_integer_at(value, "minReplicas", 1)) {
        violation_add(validator, VIOLATION_VALUE, most, "must not be below minReplicas");
    }
}

void constrain_ingress_path(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *path = value_at(value, "path");
    if (value_text(path).length && path->text.data[0] != '/') {
        violation_add(validator, VIOLATION_VALUE, path, "must start with /");
    } else if (text_among(value_text_at(value, "pathType"), "Exact Prefix")) {
        constrain_required(validator, value, "path");
    }
}

void constrain_policy_rule(Validator *validator, const Value *value, const char *argument UNUSED) {
    if (value_is_empty(value_at(value, "nonResourceURLs"))) {
        constrain_required(validator, value, "apiGroups resources");
    }
}

void constrain_cluster_binding(Validator *validator, const Value *value, const char *argument UNUSED) {
    const Value *subjects = value_at(value, "subjects");
    for (size_t index = 0; index < value_length(subjects); index++) {
        if (text_is(value_text_at(subjects->items[index], "kind"), "ServiceAccount")) {
            constrain_required(validator, subjects->items[index], "namespace");
        }
    }
    if (text_is(value_text_at(value, "roleRef.kind"), "Role")) {
        violation_add(validator, VIOLATION_VALUE, value_at(value, "roleRef.kind"),
                      "must be ClusterRole here");
    }
}

void constrain_secret(Validator *validator, const Value *value, const char *argument UNUSED) {
    static const struct {
        const char *type;
        const char *key;
    } NEEDED[] = {{"kubernetes.io/tls", "tls.crt"},
                  {"kubernetes.io/tls", "tls.key"},
                  {"kubernetes.io/dockerconfigjson", ".dockerconfigjson"}};
    const Value *type = value_at(value, "type");
    for (size_t index = 0; index < COUNT_OF(NEEDED); index++) {
        Text key = text_of(NEEDED[index].key);
        if (text_is(value_text(type), NEEDED[index].type) && !value_get(value_at(value, "data"), key) &&
            !value_get(value_at(value, "stringData"), key)) {
            violation_add(validator, VIOLATION_VALUE, type, "demands the key %s", NEEDED[index].key);
        }
    }
}
