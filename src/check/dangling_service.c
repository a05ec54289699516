#include "check/dangling_service.h"

#include "kube/api_versions.h"
#include "kube/endpoints.h"
#include "kube/pod.h"
#include "kube/selector.h"
#include "kube/webhook.h"
#include "value/json.h"
#include "value/path.h"

#define RULE "dangling-reference"

typedef struct Tracer {
    Future *future;
    Future *past; // the old release, as if it were the one planned
    Findings *findings;
    bool has_custom_resources;
} Tracer;

static const Value *pod_labels(const Object *workload) {
    return value_at(pod_template(workload), "metadata.labels");
}

// Pods that the selector meets in the cluster, and that are none of the given workloads'.
static bool has_other_pods(Tracer *tracer, const Object *service, const Objects *replaced) {
    ObjectId scope = OBJECT_ID("", "Pod", service->id.namespace, TEXT(""));
    Objects pods = snapshot_list(tracer->future->arena, tracer->future->facts->cluster, scope);
    for (size_t index = 0; index < pods.count; index++) {
        bool is_other = service_selects(service, pods.items[index]);
        for (size_t old = 0; is_other && old < replaced->count; old++) {
            // A label that the old template lacks was added at run time, and will be again.
            is_other = !service_selects(service, replaced->items[old]) ||
                       !selector_map_matches(pod_labels(replaced->items[old]), pod_labels(pods.items[index]));
        }
        if (is_other) {
            return true;
        }
    }
    return false;
}

// A workload that has every label of the selector but one. That one is put into `odd`.
static const Object *near_miss(Tracer *tracer, const Object *service, Member *odd) {
    const Value *selector = value_at(service->value, "spec.selector");
    for (size_t index = 0; index < value_member_count(selector); index++) {
        Value *rest = value_copy_shallow(tracer->future->arena, selector);
        value_remove(rest, selector->members[index].key);
        Objects found = future_workloads(tracer->future, service->id.namespace, rest);
        if (found.count && value_get(pod_labels(found.items[0]), selector->members[index].key)) {
            *odd = selector->members[index];
            return found.items[0];
        }
    }
    // With one label there is no rest to go by, so the name decides.
    const Object *namesake = future_planned(
        tracer->future, OBJECT_ID("apps", "Deployment", service->id.namespace, service->id.name));
    if (namesake && value_member_count(selector) == 1 &&
        value_get(pod_labels(namesake), selector->members[0].key)) {
        *odd = selector->members[0];
        return namesake;
    }
    return NULL;
}

// Whether the selector asks for a label that no template had or has, as controllers add to mark a leader.
static bool wants_run_time_label(Tracer *tracer, const Value *selector, const Object *before) {
    const Object *after = future_planned(tracer->future, before->id);
    for (size_t index = 0; after && index < value_member_count(selector); index++) {
        Text key = selector->members[index].key;
        if (!value_get(pod_labels(before), key) && !value_get(pod_labels(after), key)) {
            return true;
        }
    }
    return false;
}

static void check_empty_selection(Tracer *tracer, const Change *change) {
    const Object *service = change->wanted;
    const Value *selector = value_at(service->value, "spec.selector");
    const Value *old_selector = change->previous ? value_at(change->previous->value, "spec.selector") : NULL;
    Objects before = future_workloads(tracer->past, service->id.namespace, old_selector);
    Member odd = {0};
    const Object *nearest = near_miss(tracer, service, &odd);
    bool is_suspect = before.count || (nearest && change_writes(change) && !tracer->has_custom_resources);
    if (!is_suspect || has_other_pods(tracer, service, &before)) {
        return;
    }
    // An operator may start the pods itself.
    bool is_certain =
        !change->release->bundle && before.count &&
        !wants_run_time_label(tracer, selector, before.items[0]) &&
        (future_planned(tracer->future, before.items[0]->id) ||
         (future_removes(tracer->future, before.items[0]->id) && !tracer->has_custom_resources));
    Finding *finding =
        findings_add_about(tracer->findings, RULE, is_certain ? SEVERITY_ERROR : SEVERITY_WARNING, service,
                           nearest ? odd.value : selector, "%s",
                           before.count ? "will no longer select any pod" : "selects no pod of the release");
    if (nearest) {
        finding_set_label(finding, "the pods of %s have %.*s: %.*s",
                          object_id_describe(finding->arena, nearest->id).data, TEXT_ARG(odd.key),
                          TEXT_ARG(value_text(value_get(pod_labels(nearest), odd.key))));
    } else if (before.count) {
        finding_set_label(finding, "it selected the pods of %s",
                          object_id_describe(finding->arena, before.items[0]->id).data);
    }
    finding_set_fix(finding, "give the selector and the pod template the same labels");
}

static Texts port_names(Arena *arena, const Objects *workloads) {
    Texts names = {0};
    for (size_t index = 0; index < workloads->count; index++) {
        Values found = value_select(arena, pod_spec(workloads->items[index]), "*[*].ports[*].name");
        for (size_t port = 0; port < found.count; port++) {
            VECTOR_PUSH(arena, &names, value_text(found.items[port]));
        }
    }
    return names;
}

static bool port_resolved_before(Tracer *tracer, const Change *change, const Value *port) {
    const Value *old_spec = change->previous ? value_at(change->previous->value, "spec") : NULL;
    Objects before = future_workloads(tracer->past, change->id.namespace, value_at(old_spec, "selector"));
    Texts names = port_names(tracer->future->arena, &before);
    const Value *ports = value_at(old_spec, "ports");
    for (size_t index = 0; before.count && index < value_length(ports); index++) {
        Text target = value_text_at(ports->items[index], "targetPort");
        if (value_equal(value_at(ports->items[index], "port"), value_at(port, "port"))) {
            return !target.length || texts_contain(&names, target);
        }
    }
    return false;
}

static void check_target_ports(Tracer *tracer, const Change *change, const Objects *selected) {
    const Value *ports = value_at(change->wanted->value, "spec.ports");
    Texts names = {0};
    for (size_t index = 0; index < value_length(ports); index++) {
        const Value *target = value_at(ports->items[index], "targetPort");
        if (!value_text(target).length) {
            continue;
        }
        names = names.count ? names : port_names(tracer->future->arena, selected);
        if (texts_contain(&names, target->text)) {
            continue;
        }
        bool resolved = port_resolved_before(tracer, change, ports->items[index]);
        // The clients of a headless Service go to the pods, on whatever port they like.
        bool is_headless = text_is(value_text_at(change->wanted->value, "spec.clusterIP"), "None");
        if (!resolved && (is_headless || !change_writes(change))) {
            continue;
        }
        Finding *finding = findings_add_about(
            tracer->findings, RULE, resolved && !is_headless ? SEVERITY_ERROR : SEVERITY_WARNING,
            change->wanted, target, "sends traffic to the port %.*s, which %s does not have",
            TEXT_ARG(target->text), object_id_describe(tracer->future->arena, selected->items[0]->id).data);
        finding_set_label(finding, "its named ports: %.*s",
                          TEXT_ARG(text_or(text_join(finding->arena, &names, TEXT(", ")), TEXT("none"))));
        finding_set_fix(finding, "give targetPort and the container's port the same name");
    }
}

static void check_service(Tracer *tracer, const Change *change) {
    const Value *spec = value_at(change->wanted->value, "spec");
    if (!value_member_count(value_at(spec, "selector")) ||
        text_is(value_text_at(spec, "type"), "ExternalName")) {
        return;
    }
    Objects selected = future_workloads(tracer->future, change->id.namespace, value_at(spec, "selector"));
    if (selected.count) {
        check_target_ports(tracer, change, &selected);
    } else {
        check_empty_selection(tracer, change);
    }
}

static void check_ingress(Tracer *tracer, const Change *change) {
    Arena *arena = tracer->future->arena;
    Values backends = ingress_backends(arena, change->wanted);
    for (size_t index = 0; index < backends.count; index++) {
        const Value *port = ingress_backend_port(backends.items[index]);
        ObjectId id =
            OBJECT_ID("", "Service", change->id.namespace, value_text_at(backends.items[index], "name"));
        const Object *service = port ? future_get(tracer->future, id) : NULL;
        if (!service || service_has_port(service, port)) {
            continue;
        }
        const Object *previous = release_find(tracer->future->facts->old_release, id);
        bool resolved = previous && service_has_port(previous, port);
        if (resolved || change_writes(change)) {
            Finding *finding = findings_add_about(
                tracer->findings, RULE, resolved ? SEVERITY_ERROR : SEVERITY_WARNING, change->wanted, port,
                "sends traffic to the port %s, which %s does not have", json_text(arena, port).data,
                object_id_describe(arena, id).data);
            finding_set_fix(finding, "name one of the Service's own ports, not the container's");
            return;
        }
    }
}

void dangling_services_check(Future *future, Findings *findings) {
    const Facts *facts = future->facts;
    Release none = {0};
    Facts past = {.new_release = facts->old_release ? facts->old_release : &none};
    Tracer tracer = {future, future_new(future->arena, &past), findings, false};
    Objects all = future_planned_list(future, NULL);
    for (size_t index = 0; !tracer.has_custom_resources && index < all.count; index++) {
        const Object *object = all.items[index];
        tracer.has_custom_resources =
            !api_group_is_built_in(object->id.group) && !text_ends_with(object->id.kind, TEXT("Monitor"));
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (object_is(change->wanted, "Service") && !change->wanted->hook) {
            check_service(&tracer, change);
        } else if (object_is(change->wanted, "Ingress.networking.k8s.io")) {
            check_ingress(&tracer, change);
        }
    }
}
