#include "check/rule.h"

// In the order in which they run. A rule may stay silent about an object that an earlier one has faulted.
// clang-format off
#define RULES(X) \
    X(syntax) \
    X(duplicate_object) \
    X(required_setting) \
    X(values_type) \
    X(removed_api) \
    X(deprecated_api) \
    X(schema) \
    X(yaml_typing) \
    X(size_limit) \
    X(version_skew) \
    X(preflight) \
    X(values_drift) \
    X(secret_regenerated) \
    X(release_locked) \
    X(ownership_conflict) \
    X(data_loss) \
    X(immutable_field) \
    X(merge_invalid) \
    X(crd_incompatible) \
    X(crds_not_upgraded) \
    X(replicas_reset) \
    X(config_not_rolled) \
    X(stored_data_incompatible) \
    X(new_component) \
    X(operator_stuck) \
    X(rbac_gap) \
    X(image_unavailable) \
    X(hook_deadlock) \
    X(dangling_reference) \
    X(webhook_unavailable) \
    X(stale_apiservice) \
    X(quota) \
    X(pod_admission) \
    X(surge_deadlock) \
    X(drain_blocked) \
    X(node_rollout) \
    X(container_crash) \
    X(out_of_memory) \
    X(probe_failing) \
    X(unschedulable) \
    X(volume_unavailable) \
    X(job_failed) \
    X(statefulset_stuck_pod) \
    X(stuck_finalizer) \
    X(controller_stalled) \
    X(component_behind) \
    X(node_not_ready) \
    X(pod_evicted) \
    X(pod_sandbox) \
    X(not_ready) \
    X(drift) \
    X(server_refused) // stays last: it speaks only where no other rule has
// clang-format on

#define DECLARE(name) extern const Rule name##_rule;
#define ADDRESS(name) &name##_rule,

RULES(DECLARE)

static const Rule *const ALL[] = {RULES(ADDRESS)};

size_t rules_count(void) {
    return COUNT_OF(ALL);
}

const Rule *rules_at(size_t index) {
    return ALL[index];
}

const Rule *rules_find(Text id) {
    for (size_t index = 0; index < COUNT_OF(ALL); index++) {
        if (text_is(id, ALL[index]->id)) {
            return ALL[index];
        }
    }
    return NULL;
}

const Rule *rules_require(Text id, Error *error) {
    const Rule *rule = rules_find(id);
    if (rule) {
        return rule;
    }
    SCRATCH(scratch);
    Texts ids = {0};
    for (size_t index = 0; index < COUNT_OF(ALL); index++) {
        VECTOR_PUSH(scratch, &ids, text_of(ALL[index]->id));
    }
    Text nearest = texts_nearest(&ids, id);
    if (nearest.length) {
        error_set(error, "there is no rule \"%.*s\"; did you mean %.*s?", TEXT_ARG(id), TEXT_ARG(nearest));
    } else {
        error_set(error, "there is no rule \"%.*s\"; refit explain lists them", TEXT_ARG(id));
    }
    return NULL;
}

static bool accepts(const Object *object, const char *rule) {
    Text rest = object ? object_annotation(object->value, "refit.dev/allow") : (Text){0};
    Text id;
    while (text_next(&rest, ',', &id)) {
        if (text_is(text_trim(id), rule)) {
            return true;
        }
    }
    return false;
}

// An object that stays speaks through the new release alone, so taking the annotation out takes effect.
static bool is_accepted(const Facts *facts, const Finding *finding) {
    const Object *wanted = release_find(facts->new_release, finding->object);
    if (wanted) {
        return accepts(wanted, finding->rule);
    }
    return accepts(release_find(facts->old_release, finding->object), finding->rule) ||
           accepts(snapshot_get(facts->cluster, finding->object), finding->rule);
}

void rules_check(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < COUNT_OF(ALL); index++) {
        if (ALL[index]->check) {
            ALL[index]->check(facts, findings);
        }
    }
    for (size_t index = 0; index < findings->count; index++) {
        Finding *finding = findings->items[index];
        if (finding->object.kind.length && is_accepted(facts, finding)) {
            finding->allowed = true;
        }
    }
}
