#include "kube/quota.h"

#include "kube/placement.h"
#include "kube/pod.h"
#include "kube/quantity.h"

static void fill(Arena *arena, Value *amounts, const Value *defaults) {
    for (size_t index = 0; index < value_member_count(defaults); index++) {
        if (!value_get(amounts, defaults->members[index].key)) {
            value_put(arena, amounts, defaults->members[index].key, defaults->members[index].value);
        }
    }
}

static const Value *container_limits(const Object *range) {
    return value_find_item(value_at(range->value, "spec.limits"), "type", TEXT("Container"));
}

Value *limit_ranges_apply(Arena *arena, const Value *spec, const Objects *ranges) {
    Value *copy = value_copy(arena, spec);
    Values containers = pod_containers(arena, copy);
    for (size_t index = 0; index < containers.count; index++) {
        if (!value_is(containers.items[index], VALUE_MAP)) {
            continue;
        }
        Value *requests = value_ensure_map(arena, containers.items[index], "resources.requests");
        Value *limits = value_ensure_map(arena, containers.items[index], "resources.limits");
        fill(arena, requests, limits);
        for (size_t range = 0; range < ranges->count; range++) {
            // In the order in which the server defaults a LimitRange's own fields.
            const Value *item = container_limits(ranges->items[range]);
            fill(arena, limits, value_at(item, "default"));
            fill(arena, limits, value_at(item, "max"));
            fill(arena, requests, value_at(item, "defaultRequest"));
            fill(arena, requests, value_at(item, "default"));
            fill(arena, requests, value_at(item, "max"));
            fill(arena, requests, value_at(item, "min"));
        }
    }
    return copy;
}

// `direction` is 1 where the bounds are maxima, and -1 for minima.
static Text breach_of(Arena *arena, const Value *container, const char *side, const Value *bounds,
                      int direction) {
    for (size_t index = 0; index < value_member_count(bounds); index++) {
        Text name = bounds->members[index].key;
        const Value *stated = value_get(value_at(value_at(container, "resources"), side), name);
        long double amount = 0;
        long double bound = 0;
        if (stated && quantity_parse(stated, &amount) &&
            quantity_parse(bounds->members[index].value, &bound) && (amount - bound) * direction > 1e-6L) {
            return text_format(arena, "the container %.*s has %s.%.*s of %s, %s %s",
                               TEXT_ARG(value_text_at(container, "name")), side, TEXT_ARG(name),
                               resource_format(arena, name, amount).data,
                               direction > 0 ? "above the limit of" : "below the minimum of",
                               resource_format(arena, name, bound).data);
        }
    }
    return TEXT("");
}

Text limit_range_breach(Arena *arena, const Value *spec, const Object *range) {
    const Value *item = container_limits(range);
    Values containers = pod_containers(arena, spec);
    Text breach = {0};
    for (size_t index = 0; item && !breach.length && index < containers.count; index++) {
        const Value *container = containers.items[index];
        breach = text_or(breach_of(arena, container, "limits", value_at(item, "max"), 1),
                         breach_of(arena, container, "requests", value_at(item, "min"), -1));
        // A default limit may fall below the container's own request.
        breach = text_or(breach,
                         breach_of(arena, container, "requests", value_at(container, "resources.limits"), 1));
    }
    return breach;
}

static bool scope_covers(Text scope, const Value *expression, const Value *spec) {
    if (text_among(scope, "Terminating NotTerminating")) {
        return (value_at(spec, "activeDeadlineSeconds") != NULL) == text_is(scope, "Terminating");
    }
    if (text_among(scope, "BestEffort NotBestEffort")) {
        bool asks = pod_request(spec, TEXT("cpu")) > 0 || pod_request(spec, TEXT("memory")) > 0;
        return asks == text_is(scope, "NotBestEffort");
    }
    Text class = value_text_at(spec, "priorityClassName");
    Text relation = expression ? value_text_at(expression, "operator") : TEXT("Exists");
    bool is_met = text_among(relation, "In NotIn") ? value_has_text(value_at(expression, "values"), class)
                                                   : class.length > 0;
    return text_is(scope, "PriorityClass") && is_met == text_among(relation, "In Exists");
}

bool quota_covers_pod(const Object *quota, const Value *spec) {
    const Value *scopes = value_at(quota->value, "spec.scopes");
    const Value *expressions = value_at(quota->value, "spec.scopeSelector.matchExpressions");
    bool covers = true;
    for (size_t index = 0; index < value_length(scopes); index++) {
        covers = covers && scope_covers(value_text(scopes->items[index]), NULL, spec);
    }
    for (size_t index = 0; index < value_length(expressions); index++) {
        const Value *expression = expressions->items[index];
        covers = covers && scope_covers(value_text_at(expression, "scopeName"), expression, spec);
    }
    return covers;
}

long double quota_pod_usage(Text key, const Value *spec) {
    if (text_among(key, "pods count/pods")) {
        return 1;
    }
    if (text_starts_with(key, TEXT("limits."))) {
        return pod_limit(spec, text_without_prefix(key, TEXT("limits.")));
    }
    return pod_request(spec, text_without_prefix(key, TEXT("requests.")));
}

const Value *quota_unstated(Arena *arena, Text key, const Value *spec) {
    if (!text_among(key, "cpu memory requests.cpu requests.memory limits.cpu limits.memory") ||
        value_at(spec, "resources")) {
        return NULL;
    }
    const char *side = text_starts_with(key, TEXT("limits.")) ? "resources.limits" : "resources.requests";
    Text name = text_ends_with(key, TEXT("cpu")) ? TEXT("cpu") : TEXT("memory");
    Values containers = pod_containers(arena, spec);
    for (size_t index = 0; index < containers.count; index++) {
        if (!value_get(value_at(containers.items[index], side), name)) {
            return containers.items[index];
        }
    }
    return NULL;
}

static long double claim_usage(Text key, const Value *claim) {
    Text class;
    Text rest;
    if (text_cut(key, TEXT(".storageclass.storage.k8s.io/"), &class, &rest)) {
        key = text_equal(class, value_text_at(claim, "spec.storageClassName")) ? rest : TEXT("");
    }
    long double size = 0;
    const Value *requested = value_at(claim, "spec.resources.requests.storage");
    if (text_is(key, "requests.storage") && requested && quantity_parse(requested, &size)) {
        return size;
    }
    return text_among(key, "persistentvolumeclaims count/persistentvolumeclaims");
}

static long double service_usage(Text key, const Value *spec) {
    Text type = value_text_at(spec, "type");
    if (text_is(key, "services.loadbalancers")) {
        return text_is(type, "LoadBalancer");
    }
    bool has_node_ports = text_is(type, "NodePort") ||
                          (text_is(type, "LoadBalancer") && !value_at(spec, "allocateLoadBalancerNodePorts"));
    return has_node_ports ? (long double)value_length(value_at(spec, "ports")) : 0;
}

long double quota_object_usage(Text key, const Object *object, Text resource) {
    if (object_is(object, "PersistentVolumeClaim")) {
        return claim_usage(key, object->value);
    }
    if (object_is(object, "Service") && text_among(key, "services.loadbalancers services.nodeports")) {
        return service_usage(key, value_at(object->value, "spec"));
    }
    long double usage = 0;
    const Value *claims =
        object_is(object, "StatefulSet.apps") ? value_at(object->value, "spec.volumeClaimTemplates") : NULL;
    for (size_t index = 0; index < value_length(claims); index++) {
        usage += claim_usage(key, claims->items[index]) * (long double)pod_replicas(object);
    }
    Text counted;
    Text group;
    text_cut(text_without_prefix(key, TEXT("count/")), TEXT("."), &counted, &group);
    return usage + (text_equal(counted, resource) && text_equal(group, object->id.group) &&
                    !object_is(object, "Pod"));
}
