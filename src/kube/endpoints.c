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
