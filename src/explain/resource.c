#include "explain/events.h"
#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/components.h"
#include "kube/health.h"
#include "kube/pod.h"
#include "value/path.h"

// Parts of the types of conditions that are bad when true.
#define TROUBLES "Degraded|Stalled|Fail|Error|Invalid|NotReady|Unhealthy|Unavailable"

#define TRIED_LONG_AGO 1

static Objects owned_objects(Inquiry *inquiry, const Object *resource) {
    Text namespace = resource->id.namespace;
    const ObjectId usual[] = {SCOPE("apps", "Deployment", namespace),
                              SCOPE("apps", "StatefulSet", namespace),
                              SCOPE("apps", "DaemonSet", namespace),
                              SCOPE("apps", "ReplicaSet", namespace),
                              SCOPE("batch", "Job", namespace),
                              SCOPE("", "Pod", namespace),
                              SCOPE("", "PersistentVolumeClaim", namespace)};
    ObjectIds scopes = {0};
    for (size_t index = 0; index < COUNT_OF(usual); index++) {
        VECTOR_PUSH(inquiry->arena, &scopes, usual[index]);
    }
    // An operator's kinds own one another, as a Certificate owns its Order in a group below its own.
    ObjectIds kinds = explain_all_kinds(inquiry, namespace);
    for (size_t index = 0; index < kinds.count; index++) {
        if (text_ends_with(kinds.items[index].group, resource->id.group) ||
            (kinds.items[index].group.length &&
             text_ends_with(resource->id.group, kinds.items[index].group))) {
            VECTOR_PUSH(inquiry->arena, &scopes, kinds.items[index]);
        }
    }
    Objects all = {0};
    for (size_t scope = 0; scope < scopes.count; scope++) {
        Objects owned = inquiry_owned(inquiry, resource, scopes.items[scope]);
        for (size_t index = 0; index < owned.count; index++) {
            VECTOR_PUSH(inquiry->arena, &all, owned.items[index]);
        }
    }
    return all;
}

// A workload lags where it runs a version of its own that the owner has left behind.
static void add_lagging_workloads(Inquiry *inquiry, const Object *resource, Laggards *laggards) {
    Text wanted = text_without_prefix(components_wanted_version(resource->value), TEXT("v"));
    Objects owned = wanted.length ? owned_objects(inquiry, resource) : (Objects){0};
    Laggards behind = {0};
    bool shares_versions = false;
    for (size_t index = 0; index < owned.count; index++) {
        const Object *workload = owned.items[index];
        Text version =
            text_without_prefix(object_label(workload->value, "app.kubernetes.io/version"), TEXT("v"));
        Text image = value_text_at(value_item(value_at(pod_spec(workload), "containers"), 0), "image");
        Text tag = text_from(image, text_find_last(image, TEXT(":")) + 1);
        version = text_or(version, text_without_prefix(tag, TEXT("v")));
        if (!object_is(workload, "Deployment.apps StatefulSet.apps DaemonSet.apps")) {
            continue;
        }
        // Another major version is taken for another product, such as a bundled database.
        Text major = text_slice(wanted, 0, text_find(wanted, TEXT(".")) + 1);
        if (text_starts_with(version, wanted)) {
            shares_versions = true;
        } else if (major.length && text_starts_with(version, major)) {
            Text detail =
                text_format(inquiry->arena, "is at %.*s, not %.*s", TEXT_ARG(version), TEXT_ARG(wanted));
            VECTOR_PUSH(inquiry->arena, &behind,
                        (Laggard){object_id_describe(inquiry->arena, workload->id), detail});
        }
    }
    if (shares_versions || behind.count == owned.count) {
        *laggards = behind;
    }
}

static bool explain_components(Inquiry *inquiry, const Object *resource) {
    Laggards laggards = components_behind(inquiry->arena, resource->value);
    bool is_stated = laggards.count > 0;
    if (!is_stated) {
        add_lagging_workloads(inquiry, resource, &laggards);
    }
    if (!laggards.count) {
        return false;
    }
    Texts names = {0};
    for (size_t index = 0; index < laggards.count; index++) {
        if (laggards.items[index].name.length) {
            VECTOR_PUSH(inquiry->arena, &names, laggards.items[index].name);
        }
    }
    const char *phase = inquiry_quote_at(inquiry, resource->value, "status.phase");
    const char *lag =
        names.count ? inquiry_format(inquiry, "%s %s still on an old version", inquiry_some(inquiry, &names),
                                     names.count == 1 ? "is" : "are")
                    : inquiry_format(inquiry, "it %s", inquiry_quote(inquiry, laggards.items[0].detail));
    Finding *finding = inquiry_blame(inquiry, (Blame){"component-behind", OUTLOOK_OPEN, .mild = !is_stated},
                                     "%s%s%s%s %s", inquiry_name(inquiry, resource->id),
                                     *phase ? " says " : "", phase, *phase ? ", but" : " is behind:", lag);
    for (size_t index = 0; index < laggards.count; index++) {
        Laggard laggard = laggards.items[index];
        Milliseconds waited = laggard.since ? inquiry->now - laggard.since : spec_age(inquiry, resource);
        finding_add_evidence(
            finding, "%s %s; it has waited for %s", inquiry_quote(inquiry, text_or(laggard.name, TEXT("it"))),
            inquiry_quote(inquiry, laggard.detail), inquiry_duration(inquiry, waited > 0 ? waited : 0));
    }
    const Object *pod = controller_pod(inquiry, resource);
    finding_set_fix(finding, "its controller may be waiting for a slow resync, which a restart forces%s%s",
                    pod ? ": kubectl delete " : "", pod ? inquiry_argument(inquiry, pod->id) : "");
    return true;
}

// The Gateway API keeps a list for each parent of a route, and for each listener of a gateway.
static Values conditions_of(Inquiry *inquiry, const Object *resource) {
    static const char *const patterns[] = {"status.conditions[*]", "status.parents[*].conditions[*]",
                                           "status.ancestors[*].conditions[*]",
                                           "status.listeners[*].conditions[*]"};
    Values all = {0};
    for (size_t pattern = 0; pattern < COUNT_OF(patterns); pattern++) {
        Values found = value_select(inquiry->arena, resource->value, patterns[pattern]);
        for (size_t index = 0; index < found.count; index++) {
            VECTOR_PUSH(inquiry->arena, &all, found.items[index]);
        }
    }
    return all;
}

// The conditions that say something is wrong: most are good when true, and a few when false.
static Values bad_conditions(Inquiry *inquiry, const Object *resource) {
    Values conditions = conditions_of(inquiry, resource);
    Values bad = {0};
    for (size_t index = 0; index < conditions.count; index++) {
        Value *condition = conditions.items[index];
        Text type = value_text_at(condition, "type");
        bool is_trouble = has_phrase(type, TROUBLES);
        bool is_activity =
            has_phrase(type, "Progressing|Reconciling|Paused|Suspended|Deleting|Upgrading|Conflicted");
        if (!is_activity && text_is(value_text_at(condition, "status"), is_trouble ? "True" : "False")) {
            VECTOR_PUSH(inquiry->arena, &bad, condition);
        }
    }
    return bad;
}

static void blame_conditions(Inquiry *inquiry, const Object *resource, Text detail, const Values *bad) {
    Text said = text_or(value_text_at(resource->value, "status.message"),
                        value_text_at(resource->value, "status.reason"));
    Finding *finding = inquiry_blame(inquiry, (Blame){"not-ready", OUTLOOK_OPEN}, "%s is not ready: %s%s%s",
                                     inquiry_name(inquiry, resource->id), inquiry_quote(inquiry, detail),
                                     said.length ? ": " : "", inquiry_quote(inquiry, said));
    for (size_t index = 0; index < bad->count; index++) {
        const Value *condition = bad->items[index];
        finding_add_evidence(
            finding, "condition %s=%s (%s): %s", inquiry_quote_at(inquiry, condition, "type"),
            inquiry_quote_at(inquiry, condition, "status"), inquiry_quote_at(inquiry, condition, "reason"),
            inquiry_quote_at(inquiry, condition, "message"));
    }
    event_add_evidence(inquiry, finding, event_recent_warning(inquiry, resource));
    finding_set_fix(finding, "correct what its controller reports: kubectl describe %s",
                    inquiry_argument(inquiry, resource->id));
}

// Beside readiness only a few conditions count: some controllers keep every past failure as one, and
// some have one for each part that is turned off.
static bool is_trouble_now(const Object *resource, const Value *condition, bool is_last) {
    Text type = value_text_at(condition, "type");
    bool is_ready = object_condition_holds(resource->value, "Ready") ||
                    object_condition_holds(resource->value, "Available");
    if (text_is(value_text_at(condition, "status"), "True")) {
        return text_is(type, "Degraded") || (is_last && has_phrase(type, TROUBLES) && !is_ready);
    }
    bool is_of_a_part = text_ends_with(type, TEXT("Ready")) && !has_phrase(type, TROUBLES) && !is_ready &&
                        !has_phrase(value_text_at(condition, "reason"), "isabled|NotRequired|Completed");
    return text_is(value_text_at(condition, "status"), "False") &&
           (is_of_a_part || text_among(type, "Synced Accepted ResolvedRefs Reconciled Valid"));
}

// What kube/health.h does not wait for, since it cannot know that it will pass. Empty where there is none.
static Text stated_trouble(Inquiry *inquiry, const Object *resource) {
    static const char *const paths[] = {"status.phase", "status.state", "status.status",
                                        "status.health.status", "status.health"};
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        Text word = value_text_at(resource->value, paths[index]);
        if (text_among(text_lower(inquiry->arena, word),
                       "failed error errored degraded invalid unhealthy red")) {
            return text_format(inquiry->arena, "%s is %.*s", paths[index], TEXT_ARG(word));
        }
    }
    Values conditions = conditions_of(inquiry, resource);
    bool is_paused =
        value_true_at(resource->value, "spec.paused") || value_true_at(resource->value, "spec.suspend");
    for (size_t index = 0; !is_paused && index < conditions.count; index++) {
        const Value *condition = conditions.items[index];
        if (is_trouble_now(resource, condition, index + 1 == conditions.count)) {
            return text_format(
                inquiry->arena, "%.*s is %.*s: %.*s", TEXT_ARG(value_text_at(condition, "type")),
                TEXT_ARG(value_text_at(condition, "status")),
                TEXT_ARG(text_or(value_text_at(condition, "message"), value_text_at(condition, "reason"))));
        }
    }
    return TEXT("");
}

static void explain_unready(Inquiry *inquiry, const Object *resource, Text detail) {
    Values bad = bad_conditions(inquiry, resource);
    for (size_t index = 0; index < bad.count; index++) {
        // Whatever the words, only the controller knows whether it will get past them.
        if (explain_refusal(inquiry, resource, value_text_at(bad.items[index], "message"), TRIED_LONG_AGO)) {
            return;
        }
    }
    if (!value_member_count(value_at(resource->value, "status"))) {
        explain_silent_controller(inquiry, resource, "it has no status");
    } else if (bad.count || stated_trouble(inquiry, resource).length) {
        blame_conditions(inquiry, resource, detail, &bad);
    }
}

void explain_resource(Inquiry *inquiry, const Object *resource) {
    const ApiKind *kind =
        discovery_find(inquiry->snapshot->discovery, resource->id.group, TEXT(""), resource->id.kind);
    // Its definition says whether a status is to be expected.
    if (kind && !value_member_count(value_at(resource->value, "status"))) {
        inquiry_get(inquiry, api_kind_definition_id(inquiry->arena, kind));
    }
    Health health = health_of(inquiry->arena, resource, inquiry->snapshot);
    Text trouble = stated_trouble(inquiry, resource);
    bool is_degraded = trouble.length > 0;
    if ((health.state == HEALTH_HELD && !is_degraded) || explain_stall(inquiry, resource)) {
        return;
    }
    if (health.state != HEALTH_READY || is_degraded || inquiry_is_asked(inquiry)) {
        Objects owned = owned_objects(inquiry, resource);
        Causes causes = inquiry_follow_all(inquiry, &owned);
        if (causes_are_known(causes) && (health.detail.length || is_degraded)) {
            causes_add_symptom(causes,
                               inquiry_format(inquiry, "%s: %s", inquiry_name(inquiry, resource->id),
                                              inquiry_quote(inquiry, text_or(health.detail, trouble))));
            return;
        }
    }
    if (!explain_components(inquiry, resource) && (health.state != HEALTH_READY || is_degraded)) {
        explain_unready(inquiry, resource, text_or(health.detail, trouble));
    }
}
