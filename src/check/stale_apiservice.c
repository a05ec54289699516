#include "check/future.h"

#define RULE "stale-apiservice"

// An outage as short as this is a restart.
#define BRIEF SECONDS(30)

// What the upgrade does that cannot work while the group is down, or NULL.
static const Change *first_dependent(const Facts *facts, Text group) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        bool deletes = change->action == ACTION_DELETE;
        if ((deletes && object_id_is(change->id, "Namespace")) ||
            (change->wanted && text_equal(change->id.group, group))) {
            return change;
        }
    }
    return NULL;
}

static bool is_being_mended(Future *future, const Object *service, ObjectId backend) {
    const Object *planned = future_planned(future, backend);
    Objects servers = future_workloads(future, backend.namespace,
                                       planned ? value_at(planned->value, "spec.selector") : NULL);
    for (size_t index = 0; index < servers.count; index++) {
        if (future_writes(future, servers.items[index]->id)) {
            return true;
        }
    }
    return future_writes(future, backend) || future_writes(future, service->id);
}

static Text fault_of(Future *future, const Object *service, ObjectId backend, bool *is_brief) {
    const char *name = object_id_describe(future->arena, backend).data;
    if (future_removes(future, backend)) {
        return text_format(future->arena, "stays, but the upgrade deletes its backend, %s", name);
    }
    if (future_writes(future, service->id) && future_lacks(future, backend)) {
        return text_format(future->arena, "points at %s, which does not exist", name);
    }
    const Object *live = snapshot_get(future->facts->cluster, service->id);
    const Value *available = live ? object_condition(live->value, "Available") : NULL;
    if (!text_is(value_text_at(available, "status"), "False") || is_being_mended(future, service, backend)) {
        return TEXT("");
    }
    *is_brief =
        !text_starts_with(value_text_at(available, "reason"), TEXT("Service")) &&
        future->facts->cluster->time - time_parse(value_text_at(available, "lastTransitionTime")) < BRIEF;
    return text_format(future->arena, "is not available: %.*s",
                       TEXT_ARG(value_text_at(available, "message")));
}

static void check_service(Future *future, const Object *service, Findings *findings) {
    const Value *named = value_at(service->value, "spec.service");
    ObjectId backend =
        OBJECT_ID("", "Service", value_text_at(named, "namespace"), value_text_at(named, "name"));
    bool is_brief = false;
    Text fault = backend.name.length ? fault_of(future, service, backend, &is_brief) : TEXT("");
    if (!fault.length) {
        return;
    }
    const Change *dependent = first_dependent(future->facts, value_text_at(service->value, "spec.group"));
    Severity severity = dependent ? SEVERITY_ERROR : is_brief ? SEVERITY_NOTE : SEVERITY_WARNING;
    Finding *finding = findings_add_about(findings, RULE, severity, service, named, "%.*s", TEXT_ARG(fault));
    if (dependent) {
        finding_add_evidence(
            finding, dependent->wanted ? "%s is served by it" : "the deletion of %s would never finish",
            object_id_describe(future->arena, dependent->id).data);
    }
    finding_set_fix(finding, "restore its backend, or if it is orphaned: kubectl delete %s",
                    object_id_argument(future->arena, service->id).data);
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Objects services =
        future_list(future, OBJECT_ID("apiregistration.k8s.io", "APIService", TEXT(""), TEXT("")));
    for (size_t index = 0; facts->operation != OPERATION_STATUS && index < services.count; index++) {
        check_service(future, services.items[index], findings);
    }
}

const Rule stale_apiservice_rule = {
    .id = RULE,
    .summary = "An aggregated API has no server behind it.",
    .explanation =
        "While an APIService is not available, its group cannot be read or written, and no namespace can finish being "
        "deleted. That is an error where the release uses the group or deletes a namespace, and a warning otherwise. The "
        "same holds where the upgrade deletes the backend of an APIService that stays.",
    .example = "metrics-server was removed, but the APIService v1beta1.metrics.k8s.io was left.",
    .remedy = "Restore the backend, or delete the APIService if it is orphaned.",
    .check = check,
};
