#include "kube/webhook.h"

#include "kube/pod.h"
#include "kube/selector.h"

#define NAME_LABEL "kubernetes.io/metadata.name"

static bool lists(const Value *rule, const char *field, Text wanted) {
    const Value *list = value_at(rule, field);
    return value_has_text(list, TEXT("*")) || value_has_text(list, wanted);
}

static bool is_beta(const Object *configuration) {
    return text_ends_with(configuration->api_version, TEXT("v1beta1"));
}

static bool rule_matches(const Value *rule, const AdmissionRequest *request, Text resource, bool exact) {
    const Value *resources = value_at(rule, "resources");
    bool named = false;
    for (size_t index = 0; index < value_length(resources); index++) {
        // "pods/*" covers the resource itself, as well as its subresources.
        Text listed = text_without_suffix(value_text(resources->items[index]), TEXT("/*"));
        named = named || text_is(listed, "*") || text_equal(listed, resource);
    }
    const char *other_scope = request->id.namespace.length ? "Cluster" : "Namespaced";
    return named && !text_is(value_text_at(rule, "scope"), other_scope) &&
           lists(rule, "operations", text_of(request->operation)) &&
           lists(rule, "apiGroups", request->id.group) &&
           (!exact || lists(rule, "apiVersions", api_version_version(request->api_version)));
}

static bool rules_match(const Object *configuration, const Value *webhook, const AdmissionRequest *request) {
    SCRATCH(scratch);
    Text resource = request->resource.length ? request->resource : kind_plural(scratch, request->id.kind);
    Text policy = value_text_at(webhook, "matchPolicy");
    bool exact = policy.length ? text_is(policy, "Exact") : is_beta(configuration);
    const Value *rules = value_at(webhook, "rules");
    for (size_t index = 0; index < value_length(rules); index++) {
        if (rule_matches(rules->items[index], request, resource, exact)) {
            return true;
        }
    }
    return false;
}

static bool object_matches(const Value *selector, const Value *object) {
    return object && selector_matches(selector, value_at(object, "metadata.labels"));
}

// The part of a selector that speaks of the label that the server gives to every namespace.
static Value *by_name_alone(Arena *arena, const Value *selector) {
    Value *part = value_new_map(arena);
    Value *name = value_get(value_at(selector, "matchLabels"), TEXT(NAME_LABEL));
    if (name) {
        value_put(arena, value_ensure_map(arena, part, "matchLabels"), TEXT(NAME_LABEL), name);
    }
    const Value *expressions = value_at(selector, "matchExpressions");
    Value *kept = value_new_list(arena);
    for (size_t index = 0; index < value_length(expressions); index++) {
        if (text_is(value_text_at(expressions->items[index], "key"), NAME_LABEL)) {
            value_push(arena, kept, expressions->items[index]);
        }
    }
    value_set(arena, part, "matchExpressions", kept);
    return part;
}

static size_t term_count(const Value *selector) {
    return value_member_count(value_at(selector, "matchLabels")) +
           value_length(value_at(selector, "matchExpressions"));
}

static Interception namespace_matches(const Value *selector, const AdmissionRequest *request) {
    bool is_namespace = object_id_is(request->id, "Namespace");
    if (!term_count(selector) || (!is_namespace && !request->id.namespace.length)) {
        return INTERCEPTS_SURELY;
    }
    const Value *itself = request->object ? request->object : request->before;
    const Value *namespace = is_namespace ? itself : request->namespace;
    SCRATCH(scratch);
    const Value *written = value_at(namespace, "metadata.labels");
    Value *labels =
        value_is(written, VALUE_MAP) ? value_copy_shallow(scratch, written) : value_new_map(scratch);
    value_set_text(scratch, labels, NAME_LABEL, is_namespace ? request->id.name : request->id.namespace);
    const Value *judged = namespace ? selector : by_name_alone(scratch, selector);
    if (!selector_matches(judged, labels)) {
        return INTERCEPTS_NEVER;
    }
    return term_count(judged) == term_count(selector) ? INTERCEPTS_SURELY : INTERCEPTS_PERHAPS;
}

Interception webhook_intercepts(const Object *configuration, const Value *webhook,
                                const AdmissionRequest *request) {
    // The server keeps webhooks away from these, so that a broken one can always be removed.
    if (text_is(request->id.group, "admissionregistration.k8s.io") ||
        !rules_match(configuration, webhook, request)) {
        return INTERCEPTS_NEVER;
    }
    const Value *selector = value_at(webhook, "objectSelector");
    if (!object_matches(selector, request->object) && !object_matches(selector, request->before)) {
        return INTERCEPTS_NEVER;
    }
    Interception found = namespace_matches(value_at(webhook, "namespaceSelector"), request);
    bool conditional = value_length(value_at(webhook, "matchConditions")) > 0;
    return found == INTERCEPTS_SURELY && conditional ? INTERCEPTS_PERHAPS : found;
}

bool webhook_fails_closed(const Object *configuration, const Value *webhook) {
    Text policy = value_text_at(webhook, "failurePolicy");
    return policy.length ? text_is(policy, "Fail") : !is_beta(configuration);
}

ObjectId webhook_backend(const Value *webhook) {
    const Value *service = value_at(webhook, "clientConfig.service");
    return OBJECT_ID("", "Service", value_text_at(service, "namespace"), value_text_at(service, "name"));
}

int64_t webhook_backend_port(const Value *webhook) {
    return value_integer_at(webhook, "clientConfig.service.port", 443);
}

const Value *definition_conversion_webhook(const Value *definition) {
    const Value *conversion = value_at(definition, "spec.conversion");
    return text_is(value_text_at(conversion, "strategy"), "Webhook") ? value_at(conversion, "webhook") : NULL;
}

bool service_selects(const Object *service, const Object *workload) {
    const Value *selector = value_at(service->value, "spec.selector");
    const Value *template = pod_template(workload);
    return template && value_member_count(selector) &&
           text_equal(service->id.namespace, workload->id.namespace) &&
           selector_map_matches(selector, value_at(template, "metadata.labels"));
}
