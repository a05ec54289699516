// From a container that cannot connect to the Service that it is trying to reach.
#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/selector.h"
#include "value/path.h"

#include <ctype.h>

static bool is_host_byte(Text text, size_t offset) {
    return offset < text.length && (isalnum((unsigned char)text.data[offset]) || text.data[offset] == '-');
}

// Each run of letters, digits, hyphens and dots: whatever could be a host's name or address.
static void add_hosts(Arena *arena, Text text, Texts *hosts) {
    for (size_t start = 0; start < text.length; start++) {
        size_t end = start;
        while (is_host_byte(text, end) ||
               (end > start && is_host_byte(text, end + 1) && text.data[end] == '.')) {
            end++;
        }
        if (end > start) {
            VECTOR_PUSH(arena, hosts, text_slice(text, start, end));
        }
        start = end;
    }
}

// NAME, or NAME.NAMESPACE.svc with perhaps a pod before it and a domain after it. Else the name is empty.
static ObjectId service_of_host(Text host, Text namespace) {
    size_t end = text_find(host, TEXT(".svc"));
    if (end == TEXT_NOT_FOUND) {
        return OBJECT_ID("", "Service", namespace, text_contains(host, TEXT(".")) ? TEXT("") : host);
    }
    size_t dot = text_find_last(text_slice(host, 0, end), TEXT("."));
    Text name = text_slice(host, 0, dot);
    name = text_from(name, text_find_last(name, TEXT(".")) + 1);
    return OBJECT_ID("", "Service", text_slice(host, dot + 1, end), name);
}

static const Object *find_service(Inquiry *inquiry, Text host, Text namespace) {
    ObjectId id = service_of_host(host, namespace);
    if (!text_equal(id.namespace, namespace)) {
        return inquiry_get(inquiry, id);
    }
    // Most words are no Service, and each would be a request.
    Objects services = inquiry_list(inquiry, SCOPE("", "Service", namespace));
    Text first = text_slice(host, 0, text_find(host, TEXT(".")));
    Text rest = text_from(host, first.length + 1);
    for (size_t index = 0; index < services.count; index++) {
        const Object *service = services.items[index];
        bool is_within = text_equal(rest, service->id.name) ||
                         (text_equal(first, service->id.name) && text_equal(rest, namespace));
        if (is_within || text_equal(id.name, service->id.name) ||
            (isdigit((unsigned char)host.data[0]) &&
             text_equal(host, value_text_at(service->value, "spec.clusterIP")))) {
            return service;
        }
    }
    return NULL;
}

static Objects services_among(Inquiry *inquiry, const Object *pod, const Texts *hosts) {
    Objects services = {0};
    for (size_t index = 0; index < hosts->count; index++) {
        const Object *service = find_service(inquiry, hosts->items[index], pod->id.namespace);
        bool is_its_own = service && text_equal(service->id.namespace, pod->id.namespace) &&
                          selector_map_matches(value_at(service->value, "spec.selector"),
                                               value_at(pod->value, "metadata.labels"));
        if (service && !is_its_own) {
            VECTOR_PUSH(inquiry->arena, &services, (Object *)service);
        }
    }
    return services;
}

// Many clients do not say whom they called.
static Texts hosts_in_settings(Inquiry *inquiry, const Object *pod) {
    Values variables = value_select(inquiry->arena, pod->value, "spec.containers[*].env[*]");
    Texts hosts = {0};
    for (size_t index = 0; index < variables.count; index++) {
        if (has_phrase(value_text_at(variables.items[index], "name"),
                       "HOST|URL|URI|ADDR|SERVER|ENDPOINT|DSN")) {
            add_hosts(inquiry->arena, value_text_at(variables.items[index], "value"), &hosts);
        }
    }
    return hosts;
}

static bool follow_service(Inquiry *inquiry, const Object *pod, const Object *service, Text line) {
    const char *state = NULL;
    Causes causes = explain_backend(inquiry, service->id, &state);
    // While a release is being written, its pods may only be yet to come.
    if (!causes.count && state && !inquiry->question->during_rollout) {
        causes = explain_empty_service(inquiry, service, state);
    }
    if (!causes_are_known(causes)) {
        return false;
    }
    causes_add_symptom(causes,
                       inquiry_format(inquiry, "%s fails for want of %s: %s",
                                      inquiry_name(inquiry, workload_of(pod)),
                                      inquiry_name(inquiry, service->id), inquiry_quote(inquiry, line)));
    return true;
}

bool explain_dependency(Inquiry *inquiry, const Object *pod, Text line) {
    enum {
        LONGEST_LINE = 2000
    };
    Text words = text_lower(inquiry->arena, text_slice(line, 0, LONGEST_LINE));
    if (!has_phrase(words, "conn|dial|refused|unreachable|timed out|timeout|waiting for|resolve|no such host|"
                           "bad address|enotfound|unknownhost|host not found")) {
        return false;
    }
    Texts hosts = {0};
    add_hosts(inquiry->arena, text_slice(line, 0, LONGEST_LINE), &hosts);
    Objects services = services_among(inquiry, pod, &hosts);
    if (!services.count && has_phrase(words, "refused|unreachable|could not connect|cannot connect|"
                                             "failed to connect|unable to connect|can't connect")) {
        hosts = hosts_in_settings(inquiry, pod);
        services = services_among(inquiry, pod, &hosts);
    }
    for (size_t index = 0; index < services.count; index++) {
        if (follow_service(inquiry, pod, services.items[index], line)) {
            return true;
        }
    }
    return false;
}

// What resolvers put before a name that they cannot find.
static const char *const unresolved[] = {"lookup ",        "bad address ",   "translate host name ",
                                         "ENOTFOUND ",     "EAI_AGAIN ",     "UnknownHostException: ",
                                         "resolve host: ", "can't resolve ", "host not found in upstream ",
                                         "server host "};

void explain_unknown_host(Inquiry *inquiry, Finding *finding, const Object *pod, Text line) {
    Texts hosts = {0};
    for (size_t index = 0; !hosts.count && index < COUNT_OF(unresolved); index++) {
        add_hosts(inquiry->arena, phrase_between(line, unresolved[index], " "), &hosts);
    }
    ObjectId id = service_of_host(hosts.count ? hosts.items[0] : TEXT(""), pod->id.namespace);
    bool may_be_prose = has_phrase(line, "lookup ") && !has_phrase(line, "dial ");
    if (id.name.length && !may_be_prose && !text_is(id.name, "localhost") && inquiry_lacks(inquiry, id)) {
        finding_add_evidence(finding, "there is no %s%s", inquiry_name(inquiry, id),
                             inquiry_suggest(inquiry, id));
    }
}
