#include "kube/placement.h"

#include "kube/pod.h"
#include "kube/quantity.h"
#include "kube/selector.h"
#include "value/path.h"

#include <inttypes.h>
#include <math.h>

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

static long double amount_of(const Value *amounts, Text resource) {
    long double amount = 0;
    const Value *quantity = value_get(amounts, resource);
    return quantity && quantity_parse(quantity, &amount) ? amount : 0;
}

static long double container_amount(const Value *container, const char *side, Text resource) {
    const Value *amounts = value_at(container, side);
    return amount_of(value_get(amounts, resource) ? amounts : value_at(container, "resources.limits"),
                     resource);
}

static long double pod_amount(const Value *spec, const char *side, Text resource) {
    long double overhead = amount_of(value_at(spec, "overhead"), resource);
    if (value_get(value_at(spec, side), resource)) {
        return amount_of(value_at(spec, side), resource) + overhead;
    }
    long double running = 0;
    long double peak = 0;
    const Value *initial = value_at(spec, "initContainers");
    for (size_t index = 0; index < value_length(initial); index++) {
        long double amount = container_amount(initial->items[index], side, resource);
        peak = fmaxl(peak, running + amount);
        running += text_is(value_text_at(initial->items[index], "restartPolicy"), "Always") ? amount : 0;
    }
    const Value *containers = value_at(spec, "containers");
    for (size_t index = 0; index < value_length(containers); index++) {
        running += container_amount(containers->items[index], side, resource);
    }
    return fmaxl(peak, running) + overhead;
}

long double pod_request(const Value *spec, Text resource) {
    return pod_amount(spec, "resources.requests", resource);
}

long double pod_limit(const Value *spec, Text resource) {
    return pod_amount(spec, "resources.limits", resource);
}

Texts pod_resource_names(Arena *arena, const Value *spec) {
    Values holders = pod_containers(arena, spec);
    VECTOR_PUSH(arena, &holders, (Value *)spec);
    Texts names = {0};
    for (size_t index = 0; index < holders.count * 2; index++) {
        const Value *amounts =
            value_at(holders.items[index / 2], index % 2 ? "resources.limits" : "resources.requests");
        for (size_t member = 0; member < value_member_count(amounts); member++) {
            if (!texts_contain(&names, amounts->members[member].key)) {
                VECTOR_PUSH(arena, &names, amounts->members[member].key);
            }
        }
    }
    return names;
}

Text resource_format(Arena *arena, Text resource, long double amount) {
    bool is_bytes = text_contains(resource, TEXT("memory")) || text_contains(resource, TEXT("storage")) ||
                    text_contains(resource, TEXT("hugepages"));
    return quantity_format(arena, amount, is_bytes);
}

bool pod_is_active(const Object *pod) {
    return !text_among(value_text_at(pod->value, "status.phase"), "Succeeded Failed");
}

ObjectId node_pods_scope(Text node) {
    return OBJECT_ID("", "Pod", TEXT(""), node);
}

static bool node_term_matches(const Value *term, const Object *node) {
    const Value *expressions = value_at(term, "matchExpressions");
    const Value *fields = value_at(term, "matchFields");
    for (size_t index = 0; index < value_length(fields); index++) {
        // The only field that may be named is metadata.name.
        bool listed = value_has_text(value_at(fields->items[index], "values"), node->id.name);
        if (listed != text_is(value_text_at(fields->items[index], "operator"), "In")) {
            return false;
        }
    }
    return (value_length(expressions) || value_length(fields)) &&
           selector_matches(term, value_at(node->value, "metadata.labels"));
}

bool node_selector_matches(const Value *selector, const Object *node) {
    const Value *terms = value_at(selector, "nodeSelectorTerms");
    for (size_t index = 0; index < value_length(terms); index++) {
        if (node_term_matches(terms->items[index], node)) {
            return true;
        }
    }
    return !terms;
}

bool affinity_term_matches(const Value *term, const Value *pod, Text namespace, const Object *other) {
    const Value *labels = value_at(other->value, "metadata.labels");
    const Value *keys = value_at(term, "matchLabelKeys");
    for (size_t index = 0; index < value_length(keys); index++) {
        Text key = value_text(keys->items[index]);
        if (!value_equal(value_get(labels, key), value_get(value_at(pod, "metadata.labels"), key))) {
            return false;
        }
    }
    const Value *namespaces = value_at(term, "namespaces");
    const Value *namespace_selector = value_at(term, "namespaceSelector");
    bool in_scope = namespace_selector && value_is_empty(namespace_selector);
    in_scope =
        in_scope || value_has_text(namespaces, other->id.namespace) ||
        (!value_length(namespaces) && !namespace_selector && text_equal(namespace, other->id.namespace));
    return in_scope && value_at(term, "labelSelector") &&
           selector_matches(value_at(term, "labelSelector"), labels);
}

static Text selector_obstacle(Arena *arena, const Value *spec, const Object *node) {
    Text pinned = value_text_at(spec, "nodeName");
    if (pinned.length && !text_equal(pinned, node->id.name)) {
        return text_format(arena, "is not %.*s, which nodeName asks for", TEXT_ARG(pinned));
    }
    const Value *wanted = value_at(spec, "nodeSelector");
    for (size_t index = 0; index < value_member_count(wanted); index++) {
        Member label = wanted->members[index];
        const Value *actual = value_get(value_at(node->value, "metadata.labels"), label.key);
        if (!value_equal(actual, label.value)) {
            return text_format(arena, "lacks the label %.*s=%.*s of the nodeSelector%s%.*s",
                               TEXT_ARG(label.key), TEXT_ARG(value_text(label.value)),
                               actual ? "; its value is " : "", TEXT_ARG(value_text(actual)));
        }
    }
    const Value *affinity = value_at(spec, "affinity.nodeAffinity." REQUIRED);
    if (node_selector_matches(affinity, node)) {
        return TEXT("");
    }
    Text first = selector_format(arena, value_item(value_at(affinity, "nodeSelectorTerms"), 0));
    return text_format(arena, "does not meet the required node affinity%s%.*s", first.length ? " " : "",
                       TEXT_ARG(first));
}

static bool tolerates(const Value *spec, Text key, Text value, Text effect) {
    const Value *tolerations = value_at(spec, "tolerations");
    for (size_t index = 0; index < value_length(tolerations); index++) {
        const Value *toleration = tolerations->items[index];
        if (text_equal(text_or(value_text_at(toleration, "effect"), effect), effect) &&
            text_equal(text_or(value_text_at(toleration, "key"), key), key) &&
            (text_is(value_text_at(toleration, "operator"), "Exists") ||
             text_equal(value_text_at(toleration, "value"), value))) {
            return true;
        }
    }
    return false;
}

static Obstacle taint_obstacle(Arena *arena, const Value *spec, const Object *node) {
    if (value_true_at(node->value, "spec.unschedulable") &&
        !tolerates(spec, TEXT("node.kubernetes.io/unschedulable"), TEXT(""), TEXT("NoSchedule"))) {
        return (Obstacle){OBSTACLE_CORDON, TEXT("is cordoned")};
    }
    const Value *taints = value_at(node->value, "spec.taints");
    for (size_t index = 0; index < value_length(taints); index++) {
        Text key = value_text_at(taints->items[index], "key");
        Text value = value_text_at(taints->items[index], "value");
        Text effect = value_text_at(taints->items[index], "effect");
        if (!text_is(effect, "PreferNoSchedule") && !tolerates(spec, key, value, effect)) {
            return (Obstacle){
                OBSTACLE_TAINT,
                text_format(arena, "has the taint %.*s%s%.*s:%.*s, which the pod does not tolerate",
                            TEXT_ARG(key), value.length ? "=" : "", TEXT_ARG(value), TEXT_ARG(effect))};
        }
    }
    return (Obstacle){OBSTACLE_NONE};
}

// With no neighbours, whether the node is large enough at all.
static Obstacle room_obstacle(Arena *arena, const Value *spec, const Object *node,
                              const Objects *neighbours) {
    const Value *allocatable = value_at(node->value, "status.allocatable");
    Texts names = pod_resource_names(arena, spec);
    for (size_t index = 0; allocatable && index < names.count; index++) {
        Text name = names.items[index];
        long double wanted = pod_request(spec, name);
        long double left = amount_of(allocatable, name);
        for (size_t other = 0; neighbours && other < neighbours->count; other++) {
            left -= pod_request(value_at(neighbours->items[other]->value, "spec"), name);
        }
        left = fmaxl(left, 0);
        // Sums of thousandths are not exact in binary.
        if (wanted - left > 1e-6L) {
            Text detail = text_format(
                arena, "has %s of %.*s %s, %s short of the %s requested",
                resource_format(arena, name, left).data, TEXT_ARG(name), neighbours ? "free" : "in all",
                resource_format(arena, name, wanted - left).data, resource_format(arena, name, wanted).data);
            return (Obstacle){neighbours ? OBSTACLE_ROOM : OBSTACLE_SIZE, detail, NULL,
                              (double)((wanted - left) / wanted)};
        }
    }
    long double most = amount_of(allocatable, TEXT("pods"));
    if (neighbours && most > 0 && (long double)neighbours->count >= most) {
        return (Obstacle){OBSTACLE_ROOM, text_format(arena, "already runs its limit of %.0Lf pods", most),
                          NULL, 1};
    }
    return (Obstacle){OBSTACLE_NONE};
}

static int64_t host_port(const Value *spec, const Value *port) {
    int64_t implied = value_true_at(spec, "hostNetwork") ? value_integer_at(port, "containerPort", 0) : 0;
    return value_integer_at(port, "hostPort", implied);
}

static bool share_address(const Value *port, const Value *other) {
    Text any = TEXT("0.0.0.0");
    Text first = text_or(value_text_at(port, "hostIP"), any);
    Text second = text_or(value_text_at(other, "hostIP"), any);
    return text_equal(text_or(value_text_at(port, "protocol"), TEXT("TCP")),
                      text_or(value_text_at(other, "protocol"), TEXT("TCP"))) &&
           (text_equal(first, second) || text_equal(first, any) || text_equal(second, any));
}

// The host port that both pods want, or 0.
static int64_t contested_port(const Value *spec, const Value *other_spec) {
    SCRATCH(scratch);
    Values ports = value_select(scratch, spec, "containers[*].ports[*]");
    for (size_t index = 0; index < ports.count; index++) {
        int64_t number = host_port(spec, ports.items[index]);
        Values others = number ? value_select(scratch, other_spec, "containers[*].ports[*]") : (Values){0};
        for (size_t other = 0; other < others.count; other++) {
            if (host_port(other_spec, others.items[other]) == number &&
                share_address(ports.items[index], others.items[other])) {
                return number;
            }
        }
    }
    return 0;
}

static Obstacle rival_obstacle(Arena *arena, const Value *pod, Text namespace, const Object *rival) {
    int64_t port = contested_port(value_at(pod, "spec"), value_at(rival->value, "spec"));
    if (port) {
        Text holder = object_id_describe(arena, rival->id);
        return (Obstacle){OBSTACLE_PORT,
                          text_format(arena, "has given host port %" PRId64 " to %s", port, holder.data),
                          rival};
    }
    const Value *terms = value_at(pod, "spec.affinity.podAntiAffinity." REQUIRED);
    for (size_t index = 0; index < value_length(terms); index++) {
        if (affinity_term_matches(terms->items[index], pod, namespace, rival)) {
            Text detail = text_format(arena, "runs %s, which the pod's anti-affinity keeps it away from",
                                      object_id_describe(arena, rival->id).data);
            return (Obstacle){OBSTACLE_ANTI_AFFINITY, detail, rival};
        }
    }
    return (Obstacle){OBSTACLE_NONE};
}

bool placement_is_choosy(const Value *spec) {
    SCRATCH(scratch);
    return value_member_count(value_at(spec, "nodeSelector")) ||
           value_at(spec, "affinity.nodeAffinity." REQUIRED) || pod_resource_names(scratch, spec).count;
}

Obstacle placement_obstacle(Arena *arena, const Value *pod, Text namespace, const Object *node,
                            const Objects *neighbours) {
    const Value *spec = value_at(pod, "spec");
    Text mismatch = selector_obstacle(arena, spec, node);
    if (mismatch.length) {
        return (Obstacle){OBSTACLE_SELECTOR, mismatch};
    }
    Obstacle obstacle = taint_obstacle(arena, spec, node);
    if (obstacle.kind == OBSTACLE_NONE) {
        obstacle = room_obstacle(arena, spec, node, NULL);
    }
    for (size_t index = 0; obstacle.kind == OBSTACLE_NONE && neighbours && index < neighbours->count;
         index++) {
        obstacle = rival_obstacle(arena, pod, namespace, neighbours->items[index]);
    }
    return obstacle.kind == OBSTACLE_NONE && neighbours ? room_obstacle(arena, spec, node, neighbours)
                                                        : obstacle;
}
