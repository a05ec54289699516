#include "explain/container.h"
#include "explain/events.h"
#include "explain/kinds.h"
#include "kube/endpoints.h"
#include "kube/placement.h"
#include "kube/pod.h"
#include "kube/selector.h"
#include "value/path.h"

// Those of the scope whose labels at `path` the Service selects.
static Objects selected(Inquiry *inquiry, const Object *service, ObjectId scope, const char *path) {
    const Value *selector = value_at(service->value, "spec.selector");
    const char *pattern = inquiry_format(inquiry, "%s.*", path);
    Objects fewest = {0};
    for (size_t index = 0; index < value_member_count(selector); index++) {
        Objects found = inquiry_find(inquiry, scope, pattern, value_text(selector->members[index].value));
        fewest = !index || found.count < fewest.count ? found : fewest;
    }
    Objects matching = {0};
    for (size_t index = 0; index < fewest.count; index++) {
        Object *object = fewest.items[index];
        if (selector_map_matches(selector, value_at(object->value, path)) && pod_is_active(object)) {
            VECTOR_PUSH(inquiry->arena, &matching, object);
        }
    }
    return matching;
}

static Objects selected_pods(Inquiry *inquiry, const Object *service) {
    return selected(inquiry, service, SCOPE("", "Pod", service->id.namespace), "metadata.labels");
}

static Objects selected_workloads(Inquiry *inquiry, const Object *service) {
    Text namespace = service->id.namespace;
    const ObjectId scopes[] = {SCOPE("apps", "Deployment", namespace),
                               SCOPE("apps", "StatefulSet", namespace), SCOPE("apps", "DaemonSet", namespace),
                               SCOPE("batch", "Job", namespace)};
    Objects workloads = {0};
    for (size_t index = 0; !workloads.count && index < COUNT_OF(scopes); index++) {
        workloads = selected(inquiry, service, scopes[index], "spec.template.metadata.labels");
    }
    return workloads;
}

static const Object *first_ready(const Objects *pods) {
    for (size_t index = 0; index < pods->count; index++) {
        if (object_condition_holds(pods->items[index]->value, "Ready")) {
            return pods->items[index];
        }
    }
    return NULL;
}

static const char *selector_text(Inquiry *inquiry, const Value *labels) {
    Value *selector = value_new_map(inquiry->arena);
    value_set(inquiry->arena, selector, "matchLabels", (Value *)labels);
    return inquiry_quote(inquiry, selector_format(inquiry->arena, selector));
}

// With the Service as the present object. The result is as `*state` of explain_backend.
static const char *follow_pods(Inquiry *inquiry, const Object *service) {
    const Value *selector = value_at(service->value, "spec.selector");
    if (text_is(value_text_at(service->value, "spec.type"), "ExternalName")) {
        return NULL;
    }
    if (!value_member_count(selector)) {
        inquiry_knows_all(inquiry, SCOPE("discovery.k8s.io", "EndpointSlice", service->id.namespace));
        return service_ready_endpoints(inquiry->snapshot, service->id) ? NULL : "has no endpoints";
    }
    Objects pods = selected_pods(inquiry, service);
    if (first_ready(&pods)) {
        return NULL;
    }
    Objects workloads = selected_workloads(inquiry, service);
    inquiry_follow_all(inquiry, workloads.count ? &workloads : &pods);
    if (pods.count) {
        return "has no ready endpoints";
    }
    if (!inquiry_knows_all(inquiry, SCOPE("", "Pod", service->id.namespace))) {
        return NULL;
    }
    return workloads.count ? inquiry_format(inquiry, "has no endpoints: %s has no pods",
                                            inquiry_name(inquiry, workloads.items[0]->id))
                           : inquiry_format(inquiry, "has no endpoints: its selector %s matches no pod",
                                            selector_text(inquiry, selector));
}

Causes explain_backend(Inquiry *inquiry, ObjectId id, const char **state) {
    const Object *service = inquiry_get(inquiry, id);
    if (!service) {
        *state = inquiry_lacks(inquiry, id) ? "does not exist" : NULL;
        return (Causes){0};
    }
    inquiry_enter(inquiry, service);
    *state = follow_pods(inquiry, service);
    return inquiry_leave(inquiry);
}

// The pod that the selector was most likely meant for, or NULL.
static const Object *nearest_pod(Inquiry *inquiry, const Object *service) {
    const Value *selector = value_at(service->value, "spec.selector");
    Objects pods = snapshot_list(inquiry->arena, inquiry->snapshot, SCOPE("", "Pod", service->id.namespace));
    const Object *nearest = NULL;
    size_t best = 0;
    for (size_t index = 0; index < pods.count; index++) {
        const Object *pod = pods.items[index];
        size_t score = text_equal(workload_of(pod).name, service->id.name) ? 3 : 0;
        for (size_t member = 0; member < value_member_count(selector); member++) {
            const Value *label =
                value_get(value_at(pod->value, "metadata.labels"), selector->members[member].key);
            score += (size_t)(label != NULL) + (size_t)value_equal(label, selector->members[member].value);
        }
        if (score > best || (nearest && score == best && text_compare(pod->id.name, nearest->id.name) < 0)) {
            best = score;
            nearest = pod;
        }
    }
    return nearest;
}

static bool declares_port(Inquiry *inquiry, const Object *pod, const Value *target, size_t *declared) {
    Values containers = pod_containers(inquiry->arena, value_at(pod->value, "spec"));
    for (size_t index = 0; index < containers.count; index++) {
        *declared += value_length(value_at(containers.items[index], "ports"));
        if (container_declares_port(containers.items[index], target)) {
            return true;
        }
    }
    return false;
}

// A port need not be declared to be open, so a number that no pod declares is only a hint. It counts for the
// Service that was asked about, and for a workload's main one, which has its name.
static void check_ports(Inquiry *inquiry, const Object *service, const Objects *pods) {
    Values targets = value_select(inquiry->arena, service->value, "spec.ports[*].targetPort");
    const Value *unmet = NULL;
    bool is_main =
        inquiry_is_asked(inquiry) || text_equal(workload_of(pods->items[0]).name, service->id.name);
    for (size_t index = 0; index < targets.count; index++) {
        size_t declared = 0;
        bool is_met = false;
        for (size_t pod = 0; !is_met && pod < pods->count; pod++) {
            is_met = declares_port(inquiry, pods->items[pod], targets.items[index], &declared);
        }
        bool counts = value_is(targets.items[index], VALUE_STRING) || (declared && is_main);
        if (is_met || !counts) {
            return;
        }
        unmet = targets.items[index];
    }
    if (unmet) {
        Blame blame = {"dangling-reference", OUTLOOK_OPEN, .mild = !value_is(unmet, VALUE_STRING)};
        Finding *finding = inquiry_blame(
            inquiry, blame, "%s leads nowhere: none of its pods declares its targetPort %s",
            inquiry_name(inquiry, service->id), inquiry_quote(inquiry, json_text(inquiry->arena, unmet)));
        finding_set_fix(finding, "set targetPort to the name or number of a port of %s",
                        inquiry_name(inquiry, workload_of(pods->items[0])));
    }
}

static void check_balancer(Inquiry *inquiry, const Object *service) {
    if (!text_is(value_text_at(service->value, "spec.type"), "LoadBalancer") ||
        value_length(value_at(service->value, "status.loadBalancer.ingress"))) {
        return;
    }
    const Value *event = event_recent_warning(inquiry, service);
    Finding *finding = inquiry_blame(inquiry, (Blame){"not-ready", OUTLOOK_OPEN, .mild = !event},
                                     "%s has no load balancer address", inquiry_name(inquiry, service->id));
    event_add_evidence(inquiry, finding, event);
    finding_set_fix(finding,
                    "check that the cluster has a load balancer controller with an address to spare");
}

// A workload that is scaled to zero is so on purpose, unless something needs it.
static void blame_emptiness(Inquiry *inquiry, const Object *service, const char *state, bool is_needed) {
    bool is_idle = selected_workloads(inquiry, service).count > 0;
    if (is_idle && !is_needed) {
        return;
    }
    const Object *nearest = is_idle ? NULL : nearest_pod(inquiry, service);
    Blame blame = {"dangling-reference", OUTLOOK_OPEN, .mild = !nearest && !is_needed};
    Finding *finding = inquiry_blame(inquiry, blame, "%s %s", inquiry_name(inquiry, service->id), state);
    if (nearest) {
        finding_add_evidence(finding, "the nearest is %s, with the labels %s",
                             inquiry_name(inquiry, nearest->id),
                             selector_text(inquiry, value_at(nearest->value, "metadata.labels")));
    }
    finding_set_fix(finding, is_idle ? "scale the workload up" : "make the selector match the pods' labels");
}

Causes explain_empty_service(Inquiry *inquiry, const Object *service, const char *state) {
    inquiry_enter(inquiry, service);
    if (!selected_pods(inquiry, service).count) {
        blame_emptiness(inquiry, service, state, true);
    }
    return inquiry_leave(inquiry);
}

void explain_service(Inquiry *inquiry, const Object *service) {
    bool selects = value_member_count(value_at(service->value, "spec.selector")) > 0;
    const char *state = selects || inquiry_is_asked(inquiry) ? follow_pods(inquiry, service) : NULL;
    if (inquiry_found(inquiry).count) {
        return;
    }
    if (state) {
        blame_emptiness(inquiry, service, state, inquiry_is_asked(inquiry));
        return;
    }
    Objects pods = selected_pods(inquiry, service);
    if (pods.count) {
        check_ports(inquiry, service, &pods);
    }
    check_balancer(inquiry, service);
}
