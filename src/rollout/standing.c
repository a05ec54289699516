#include "rollout/standing.h"

#include "kube/platform.h"
#include "rollout/diagnose.h"

#include <inttypes.h>

static Health health_now(Arena *arena, const Plan *plan, const Task *task) {
    if (task->change.live) {
        return health_of(arena, task->change.live, plan->cluster);
    }
    Refusal refusal = reader_refusal(plan->reader, task->change.id);
    if (refusal.status) {
        return (Health){HEALTH_HELD,
                        text_format(arena, "it cannot be read: %.*s", TEXT_ARG(refusal.message))};
    }
    return task->dormant ? (Health){HEALTH_READY, TEXT("it has run, and deleted itself")}
                         : (Health){HEALTH_FAILED, TEXT("it is missing")};
}

static size_t count_settled(const Part *part) {
    SCRATCH(scratch);
    size_t count = 0;
    for (size_t index = 0; index < part->tasks.count; index++) {
        count += health_is_settled(health_now(scratch, part->plan, part->tasks.items[index]));
    }
    return count;
}

bool standing_is_good(const Plan *plan) {
    for (size_t index = 0; index < plan->parts.count; index++) {
        const Part *part = plan->parts.items[index];
        if (!text_is(history_last(part->history)->status, "deployed") ||
            count_settled(part) < part->tasks.count) {
            return false;
        }
    }
    return true;
}

static void recall_failure(Plan *plan) {
    const Record *last = history_last(plan_head(plan)->history);
    Findings kept = {.arena = plan->arena};
    record_findings(last, &kept);
    for (size_t index = 0; text_is(last->status, "failed") && index < kept.count; index++) {
        Finding *finding = kept.items[index];
        if (!finding->allowed) {
            finding->message = text_format(plan->arena, "in revision %" PRId64 ", %.*s", last->revision,
                                           TEXT_ARG(finding->message));
            VECTOR_PUSH(plan->arena, &plan->findings, finding);
        }
    }
}

void standing_diagnose(Plan *plan) {
    SCRATCH(scratch);
    ObjectIds unready = {0};
    for (size_t index = 0; index < plan->changes.count; index++) {
        const Object *object = plan->changes.items[index]->live;
        if (object && !health_is_settled(health_of(scratch, object, plan->cluster))) {
            VECTOR_PUSH(scratch, &unready, object->id);
        }
    }
    if (!unready.count) {
        recall_failure(plan);
        return;
    }
    Diagnoser *diagnoser = diagnoser_new(scratch, plan->api, plan->discovery, plan->cluster, plan->redactor);
    diagnoser_count_past(diagnoser);
    diagnoser_conclude(diagnoser, unready.items, unready.count, &plan->findings);
}

static Value *release_value(Arena *arena, const Part *part) {
    const Record *last = history_last(part->history);
    Value *value = record_summary(arena, last);
    value_set(arena, value, "ready", value_new_integer(arena, (int64_t)count_settled(part)));
    value_set(arena, value, "objects", value_new_integer(arena, (int64_t)part->tasks.count));
    return value;
}

static const char *component_state(const Value *component, const Part *part, Text running) {
    if (!value_true_at(component, "enabled")) {
        return "off";
    }
    if (!part) {
        return "missing";
    }
    const Record *last = history_last(part->history);
    if (!text_is(last->status, "deployed")) {
        return record_is_pending(last) ? "pending" : "failed";
    }
    if (!text_equal(running, value_text_at(component, "version"))) {
        return "skewed";
    }
    return count_settled(part) < part->tasks.count ? "unready" : "ready";
}

static Value *component_value(Arena *arena, const Plan *plan, Member component) {
    const Release *release = platform_release(&plan->graph, component.value);
    const Part *part = NULL;
    for (size_t index = 0; index < plan->parts.count; index++) {
        part = plan->parts.items[index]->release == release ? plan->parts.items[index] : part;
    }
    Text running = platform_version(platform_release(&plan->deployed, component.value), "version");
    Value *value = part ? release_value(arena, part) : value_new_map(arena);
    value_set_text(arena, value, "name", component.key);
    value_set_text(arena, value, "release", value_text_at(component.value, "release"));
    value_set_text(arena, value, "namespace", value_text_at(component.value, "namespace"));
    value_set_text(arena, value, "wanted", value_text_at(component.value, "version"));
    value_set_text(arena, value, "running", running);
    value_set_text(arena, value, "state", text_of(component_state(component.value, part, running)));
    return value;
}

static void add_components(Arena *arena, const Plan *plan, Value *result) {
    const Value *components = platform_components(plan_head(plan)->release);
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < value_member_count(components); index++) {
        value_push(arena, list, component_value(arena, plan, components->members[index]));
    }
    if (components) {
        value_set(arena, result, "components", list);
    }
}

Value *standing_value(Arena *arena, const Plan *plan) {
    Value *result = value_new_map(arena);
    Value *members = value_new_list(arena);
    Value *objects = value_new_list(arena);
    value_set(arena, result, "release", release_value(arena, plan_head(plan)));
    for (size_t index = 0; index + 1 < plan->parts.count; index++) {
        value_push(arena, members, release_value(arena, plan->parts.items[index]));
    }
    if (members->count) {
        value_set(arena, result, "releases", members);
    }
    add_components(arena, plan, result);
    for (size_t index = 0; index < plan->changes.count; index++) {
        const Task *task = (const Task *)plan->changes.items[index];
        Health health = health_now(arena, plan, task);
        Value *entry = value_new_map(arena);
        value_set(arena, entry, "object",
                  object_id_to_value(arena, task->change.id, task->change.wanted->api_version));
        value_set_text(arena, entry, "release", task->change.release->name);
        value_set_text(arena, entry, "health", text_of(health_state_name(health.state)));
        value_set_text(arena, entry, "detail", redact_text(arena, plan->redactor, health.detail));
        value_push(arena, objects, entry);
    }
    value_set(arena, result, "objects", objects);
    return result;
}
