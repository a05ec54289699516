#include "check/producers.h"

#include "kube/api_versions.h"
#include "kube/pod.h"
#include "value/path.h"

#include <ctype.h>

struct Producers {
    Future *future;
    bool is_indexed;
    Table names;     // of what may be made
    Table prefixes;  // names of objects whose controllers name their products after them
    Table resources; // that a role may create
};

Producers *producers_new(Future *future) {
    Producers *producers = ARENA_NEW(future->arena, Producers);
    Table empty = {.arena = future->arena};
    *producers = (Producers){.future = future, .names = empty, .prefixes = empty, .resources = empty};
    return producers;
}

static void add_words(Table *words, const Value *value) {
    Text text = value_text(value);
    size_t start = 0;
    for (size_t index = 0; text.length && index <= text.length; index++) {
        int byte = index < text.length ? (unsigned char)text.data[index] : ' ';
        if (!isalnum(byte) && byte != '-' && byte != '.') {
            table_add(words, text_slice(text, start, index));
            start = index + 1;
        }
    }
    for (size_t index = 0; index < value_length(value); index++) {
        add_words(words, value->items[index]);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        add_words(words, value->members[index].value);
    }
}

static void add_selected(Producers *producers, const Value *root, const char *pattern) {
    Values found = value_select(producers->future->arena, root, pattern);
    for (size_t index = 0; index < found.count; index++) {
        add_words(&producers->names, found.items[index]);
    }
}

// The right to create cannot be limited to a name, so a role names its product in another rule.
static void index_role(Producers *producers, const Value *rules) {
    bool creates_any = false;
    for (size_t index = 0; index < value_length(rules); index++) {
        const Value *verbs = value_at(rules->items[index], "verbs");
        const Value *names = value_at(rules->items[index], "resourceNames");
        bool creates = value_has_text(verbs, TEXT("create")) || value_has_text(verbs, TEXT("*"));
        if (creates || value_has_text(verbs, TEXT("update")) || value_has_text(verbs, TEXT("patch"))) {
            add_words(&producers->names, names);
        }
        Texts resources = value_texts(producers->future->arena, value_at(rules->items[index], "resources"));
        for (size_t item = 0; creates && !names && item < resources.count; item++) {
            table_add(&producers->resources, resources.items[item]);
            creates_any = creates_any || text_among(resources.items[item], "secrets configmaps");
        }
    }
    add_selected(producers, creates_any ? rules : NULL, "[*].resourceNames");
}

// A Job can make only what its account may, and the default account may nothing.
static bool may_write(const Object *job) {
    return object_is(job, "Job.batch CronJob.batch Pod") && !text_is(pod_account(job).name, "default");
}

static bool asks_for_certificate(const Object *ingress) {
    const Value *annotations = value_at(ingress->value, "metadata.annotations");
    for (size_t index = 0; index < value_member_count(annotations); index++) {
        Text key = annotations->members[index].key;
        if (text_contains(key, TEXT("cert")) || text_contains(key, TEXT("acme"))) {
            return true;
        }
    }
    return false;
}

// These name Secrets and Services in order to use them, and make none.
static bool only_consumes(const Object *resource) {
    return object_is(resource, "ServiceMonitor.monitoring.coreos.com PodMonitor.monitoring.coreos.com "
                               "PrometheusRule.monitoring.coreos.com HTTPRoute.gateway.networking.k8s.io "
                               "GRPCRoute.gateway.networking.k8s.io VirtualService.networking.istio.io "
                               "DestinationRule.networking.istio.io") ||
           text_among(resource->id.group, "autoscaling.k8s.io keda.sh cilium.io security.istio.io traefik.io "
                                          "traefik.containo.us route.openshift.io security.openshift.io");
}

// Whether it runs a Job, or grants a role, with rights that the release does not spell out.
static bool brings_unseen_rights(const Producers *producers, const Object *object) {
    return (may_write(object) && !future_planned(producers->future, pod_account(object))) ||
           text_among(value_text_at(object->value, "roleRef.name"), "cluster-admin admin edit");
}

static void index_object(Producers *producers, const Object *object) {
    Arena *arena = producers->future->arena;
    if (brings_unseen_rights(producers, object)) {
        table_add(&producers->resources, TEXT("secrets"));
        table_add(&producers->resources, TEXT("configmaps"));
    }
    if (may_write(object)) {
        add_selected(producers, pod_spec(object), "containers[*].command");
        add_selected(producers, pod_spec(object), "containers[*].args");
        add_selected(producers, pod_spec(object), "containers[*].env[*].value");
    } else if (object_is(object, "StatefulSet.apps")) {
        Values claims = value_select(arena, object->value, "spec.volumeClaimTemplates[*].metadata.name");
        for (size_t index = 0; index < claims.count; index++) {
            Text claim = value_text(claims.items[index]);
            table_add(&producers->prefixes,
                      text_format(arena, "%.*s-%.*s", TEXT_ARG(claim), TEXT_ARG(object->id.name)));
        }
    } else if (object_is(object, "Role.rbac.authorization.k8s.io ClusterRole.rbac.authorization.k8s.io")) {
        index_role(producers, value_at(object->value, "rules"));
    } else if (object_is(object, "Ingress.networking.k8s.io") && asks_for_certificate(object)) {
        add_selected(producers, object->value, "spec.tls[*].secretName");
    } else if (object_is(object, "Service")) {
        table_add(&producers->names,
                  object_annotation(object->value, "service.beta.openshift.io/serving-cert-secret-name"));
        table_add(&producers->names,
                  object_annotation(object->value, "service.alpha.openshift.io/serving-cert-secret-name"));
    } else if (!pod_template(object) && !api_group_is_built_in(object->id.group) && !only_consumes(object)) {
        add_words(&producers->names, value_at(object->value, "spec"));
        table_add(&producers->prefixes, object->id.name);
    }
}

// Whether the name starts or ends with that of an owner, as db-app and prometheus-main do.
static bool is_named_after(const Table *owners, Text name) {
    for (size_t index = 0; index <= name.length; index++) {
        bool at_joint = index == name.length || name.data[index] == '-' || name.data[index] == '.';
        if (at_joint && (table_get(owners, text_slice(name, 0, index)) ||
                         table_get(owners, text_from(name, index + 1)))) {
            return true;
        }
    }
    return false;
}

Production producers_make(Producers *producers, ObjectId id) {
    Arena *arena = producers->future->arena;
    if (!producers->is_indexed) {
        producers->is_indexed = true;
        Objects all = future_planned_list(producers->future, NULL);
        for (size_t index = 0; index < all.count; index++) {
            index_object(producers, all.items[index]);
        }
    }
    if (table_get(&producers->names, id.name) || is_named_after(&producers->prefixes, id.name)) {
        return PRODUCED_LIKELY;
    }
    bool may_create = table_get(&producers->resources, TEXT("*")) ||
                      table_get(&producers->resources, kind_plural(arena, id.kind));
    return may_create ? PRODUCED_PERHAPS : PRODUCED_NEVER;
}
