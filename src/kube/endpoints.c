#include "kube/endpoints.h"

#include "value/path.h"

int64_t service_ready_endpoints(const Snapshot *snapshot, ObjectId service) {
    SCRATCH(scratch);
    ObjectId scope = OBJECT_ID("discovery.k8s.io", "EndpointSlice", service.namespace, TEXT(""));
    Objects slices = snapshot_list(scratch, snapshot, scope);
    bool known = snapshot_presence(snapshot, scope) == PRESENCE_ABSENT;
    int64_t ready = 0;
    for (size_t index = 0; index < slices.count; index++) {
        if (!text_equal(object_label(slices.items[index]->value, "kubernetes.io/service-name"),
                        service.name)) {
            continue;
        }
        known = true;
        const Value *endpoints = value_at(slices.items[index]->value, "endpoints");
        for (size_t item = 0; item < value_length(endpoints); item++) {
            // An endpoint that does not say is ready.
            const Value *said = value_at(endpoints->items[item], "conditions.ready");
            ready += !value_is(said, VALUE_BOOLEAN) || said->boolean;
        }
    }
    const Object *legacy =
        snapshot_get(snapshot, OBJECT_ID("", "Endpoints", service.namespace, service.name));
    if (!known && legacy) {
        return (int64_t)value_select(scratch, legacy->value, "subsets[*].addresses[*]").count;
    }
    return known ? ready : ENDPOINTS_UNKNOWN;
}

Values ingress_backends(Arena *arena, const Object *ingress) {
    Values backends = value_select(arena, ingress->value, "spec.rules[*].http.paths[*].backend.service");
    Value *fallback = value_at(ingress->value, "spec.defaultBackend.service");
    if (fallback) {
        VECTOR_PUSH(arena, &backends, fallback);
    }
    return backends;
}

const Value *ingress_backend_port(const Value *backend) {
    const Value *number = value_at(backend, "port.number");
    return number ? number : value_at(backend, "port.name");
}

bool service_has_port(const Object *service, const Value *wanted) {
    const Value *ports = value_at(service->value, "spec.ports");
    for (size_t index = 0; index < value_length(ports); index++) {
        if (value_equal(value_at(ports->items[index], value_text(wanted).length ? "name" : "port"), wanted)) {
            return true;
        }
    }
    return text_is(value_text_at(service->value, "spec.type"), "ExternalName") ||
           text_is(value_text(wanted), "use-annotation");
}
