// Objects that only stand in front of others: Ingresses, autoscalers and APIServices.
#include "explain/kinds.h"
#include "kube/endpoints.h"

static void follow_references(Inquiry *inquiry, const Object *object, const char *kinds) {
    References references = references_of(inquiry->arena, object);
    for (size_t index = 0; index < references.count; index++) {
        if (object_id_is(references.items[index].target, kinds)) {
            inquiry_follow(inquiry, inquiry_get(inquiry, references.items[index].target));
        }
    }
}

static void check_backend_ports(Inquiry *inquiry, const Object *ingress) {
    Values backends = ingress_backends(inquiry->arena, ingress);
    for (size_t index = 0; index < backends.count; index++) {
        const Value *port = ingress_backend_port(backends.items[index]);
        ObjectId id =
            OBJECT_ID("", "Service", ingress->id.namespace, value_text_at(backends.items[index], "name"));
        const Object *service = inquiry_get(inquiry, id);
        if (port && service && !service_has_port(service, port)) {
            Finding *finding = inquiry_blame(
                inquiry, (Blame){"dangling-reference", OUTLOOK_OPEN},
                "%s sends traffic to the port %s, which %s does not have", inquiry_name(inquiry, ingress->id),
                inquiry_quote(inquiry, json_text(inquiry->arena, port)), inquiry_name(inquiry, id));
            finding_set_fix(finding, "name one of the Service's own ports, not the container's");
        }
    }
}

void explain_ingress(Inquiry *inquiry, const Object *ingress) {
    // One that has an address is served, whatever its class, and with a default certificate if need be.
    bool is_served = value_length(value_at(ingress->value, "status.loadBalancer.ingress")) > 0;
    explain_missing(inquiry, ingress,
                    is_served ? "Service" : "Service Secret IngressClass.networking.k8s.io");
    check_backend_ports(inquiry, ingress);
    follow_references(inquiry, ingress, "Service");
}

void explain_autoscaler(Inquiry *inquiry, const Object *autoscaler) {
    const char *workloads = "Deployment.apps StatefulSet.apps ReplicaSet.apps";
    if (explain_missing(inquiry, autoscaler, workloads)) {
        return;
    }
    follow_references(inquiry, autoscaler, workloads);
    static const char *const types[] = {"AbleToScale", "ScalingActive"};
    for (size_t index = 0; !inquiry_found(inquiry).count && index < COUNT_OF(types); index++) {
        const Value *condition = object_condition(autoscaler->value, types[index]);
        if (text_is(value_text_at(condition, "status"), "False") &&
            text_starts_with(value_text_at(condition, "reason"), TEXT("Failed"))) {
            Finding *finding = inquiry_blame(inquiry, (Blame){"not-ready", OUTLOOK_OPEN, .mild = true},
                                             "%s cannot scale: %s", inquiry_name(inquiry, autoscaler->id),
                                             inquiry_quote_at(inquiry, condition, "message"));
            finding_set_fix(finding, "check that the metrics API is served, and that the pods have requests");
        }
    }
}

void explain_api_service(Inquiry *inquiry, const Object *api) {
    const Value *backend = value_at(api->value, "spec.service");
    if (!backend || object_condition_holds(api->value, "Available")) {
        return;
    }
    ObjectId service =
        OBJECT_ID("", "Service", value_text_at(backend, "namespace"), value_text_at(backend, "name"));
    const char *state = NULL;
    const char *said = inquiry_quote_at(inquiry, object_condition(api->value, "Available"), "message");
    Causes causes = explain_backend(inquiry, service, &state);
    if (causes.count) {
        causes_add_symptom(causes,
                           inquiry_format(inquiry, "so %s is not available", inquiry_name(inquiry, api->id)));
        return;
    }
    Finding *finding = inquiry_blame(
        inquiry, (Blame){"stale-apiservice", OUTLOOK_OPEN}, "%s is not available: %s",
        inquiry_name(inquiry, api->id),
        state ? inquiry_format(inquiry, "its %s %s", inquiry_name(inquiry, service), state) : said);
    if (state && *said) {
        finding_add_evidence(finding, "%s", said);
    }
    finding_set_fix(finding, "restore its backend, or if it is left over: kubectl delete %s",
                    inquiry_argument(inquiry, api->id));
}
