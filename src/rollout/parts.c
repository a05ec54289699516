// Chooses the releases of a plan: what each was, what it becomes, and which go first.
#include "rollout/stages.h"

#include "kube/platform.h"

#include <inttypes.h>

static Object *copy_object(Arena *arena, const Object *object) {
    Object *copy = ARENA_NEW(arena, Object);
    *copy = *object;
    return copy;
}

static void mark_differences(Part *part, const Release *release, const Release *other) {
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        const Object *counterpart = release_find(other, object->id);
        if (!counterpart || !value_equal(object->value, counterpart->value)) {
            object_table_put(&part->uncertain, object->id, part);
        }
    }
}

// A run that failed may have written any of its objects, so all of them count as part of the old release.
static bool unite_standing(Part *part, Error *error) {
    const History *history = part->history;
    Arena *arena = part->plan->arena;
    const Release *deployed = history->previous->never_deployed ? NULL : history->previous;
    Release *united = release_new(arena, history->name, history->namespace, history->format);
    united->chart = history->previous->chart;
    united->config = history->previous->config;
    united->manifest = history->previous->manifest;
    united->remembered = history->previous->remembered;
    for (size_t count = history->standing.count; count; count--) {
        const Release *release =
            record_release(arena, history->standing.items[count - 1], history->discovery, error);
        if (!release) {
            return false;
        }
        mark_differences(part, release, deployed);
        if (deployed) {
            mark_differences(part, deployed, release);
        }
        for (size_t index = 0; index < release->objects.count; index++) {
            const Object *object = release->objects.items[index];
            if (object->role == ROLE_MAIN || count == history->standing.count) {
                VECTOR_PUSH(arena, &united->objects, copy_object(arena, object));
            }
        }
    }
    release_resolve(united, history->discovery);
    united->duplicates.count = 0;
    part->old_release = united;
    return true;
}

// `release` is NULL for an uninstall.
static Part *add_part(Plan *plan, Operation operation, Release *release, History *history, Error *error) {
    Arena *arena = plan->arena;
    Part *part = ARENA_NEW(arena, Part);
    bool installs = !history->previous || history->previous->never_deployed;
    *part = (Part){
        .plan = plan,
        .operation = operation == OPERATION_UPGRADE && installs ? OPERATION_INSTALL : operation,
        .release = release ? release : release_new(arena, history->name, history->namespace, history->format),
        .history = history,
        .old_release = history->previous,
        .uncertain = {.arena = arena},
        .index = {.arena = arena}};
    part->lenient =
        plan->options->lenient || (history->format == RELEASE_CHART && history->current &&
                                   !text_is(value_text_at(history->current->payload, "apply_method"), "ssa"));
    part->lenient |= value_true_at(release_wish(release, "lenient"), "");
    if (history->previous && (installs || history->standing.count > 1) && !unite_standing(part, error)) {
        return NULL;
    }
    VECTOR_PUSH(arena, &plan->parts, part);
    VECTOR_PUSH(arena, &plan->graph, part->release);
    if (!installs) {
        VECTOR_PUSH(arena, &plan->deployed, history->previous);
    }
    return part;
}

static Part *find_member(const Plan *plan, const RecordMember *member) {
    for (size_t index = 0; index < plan->parts.count; index++) {
        if (record_member_is(member, plan->parts.items[index]->release)) {
            return plan->parts.items[index];
        }
    }
    return NULL;
}

static void prefetch_members(Plan *plan, const RecordMembers *members) {
    for (size_t index = 0; index < members->count; index++) {
        histories_prefetch(plan->histories, members->items[index].name, members->items[index].namespace);
    }
}

static History *member_history(Plan *plan, const RecordMember *member, Error *error) {
    return histories_get(plan->histories, member->name, member->namespace, member->format, error);
}

static Record *load_revision(History *history, int64_t revision, Error *error) {
    Record *record = history_revision(history, revision);
    if (!record) {
        error_set(error, "the release %.*s has no revision %" PRId64 "; see refit history %.*s",
                  TEXT_ARG(history->name), revision, TEXT_ARG(history->name));
        return NULL;
    }
    return history_load(history, &(Records){&record, 1, 1}, error) ? record : NULL;
}

static Part *add_recorded(Plan *plan, Operation operation, History *history, const Record *record,
                          Error *error) {
    Release *release = record_release(plan->arena, record, plan->discovery, error);
    Part *part = release ? add_part(plan, operation, release, history, error) : NULL;
    if (part) {
        part->restores = record->revision;
        part->lenient |= record->format == RELEASE_CHART &&
                         !text_is(value_text_at(record->payload, "apply_method"), "ssa");
    }
    return part;
}

static bool belongs_elsewhere(const History *member, const History *head) {
    Text owner = platform_owner(member->previous);
    return owner.length && !release_is_named(head->previous, owner);
}

// Undoing must not uninstall a release that was there before. It stays as it is if its history has moved on.
static bool let_go(Plan *plan, History *history, const RecordMember *member, Error *error) {
    if (!history_revision(history, member->adopted) || history_last(history)->revision == member->adopted) {
        return true;
    }
    const Record *record = load_revision(history, member->adopted, error);
    Part *part = record ? add_recorded(plan, OPERATION_ROLLBACK, history, record, error) : NULL;
    if (part) {
        part->is_let_go = true;
        part->release->needs = member->needs;
    }
    return part != NULL;
}

static bool add_leaver(Plan *plan, const History *head, const RecordMember *member, bool undoes,
                       Error *error) {
    History *history = member_history(plan, member, error);
    if (!history || !history->standing.count || find_member(plan, member) ||
        belongs_elsewhere(history, head)) {
        return history != NULL;
    }
    if (undoes && member->adopted) {
        return let_go(plan, history, member, error);
    }
    Part *part = add_part(plan, OPERATION_UNINSTALL, NULL, history, error);
    if (part) {
        part->release->needs = member->needs;
    }
    return part != NULL;
}

// Uninstalls the members of the head's standing revisions that have no part yet.
static bool add_leaving_members(Plan *plan, const History *head, bool undoes, Error *error) {
    for (size_t count = head->standing.count; count; count--) {
        RecordMembers members = record_members(plan->arena, head->standing.items[count - 1]);
        prefetch_members(plan, &members);
        for (size_t index = 0; index < members.count; index++) {
            if (!add_leaver(plan, head, &members.items[index], undoes, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool leaves(const Part *part) {
    return part->operation == OPERATION_UNINSTALL;
}

static bool needs(const Part *part, const Part *other) {
    for (size_t index = 0; index < part->release->needs.count; index++) {
        if (release_is_named(other->release, part->release->needs.items[index])) {
            return true;
        }
    }
    return false;
}

// What a rollback brings back has to be there before those that need it.
static bool comes_after_backwards(const Part *part, const Part *other) {
    return (needs(other, part) && part->history->standing.count) ||
           (needs(part, other) && !other->history->standing.count);
}

// Forwards, what is needed goes first, then the head, and what leaves goes last. Backwards it is the reverse.
static bool comes_after(const Plan *plan, const Part *part, const Part *other, bool backwards) {
    const Part *head = plan_head(plan);
    if (part == other) {
        return false;
    }
    if (leaves(part) != leaves(other)) {
        return leaves(part) != backwards;
    }
    if (part == head || other == head) {
        return !release_leads(head->release) && (part == head) != (backwards || leaves(head));
    }
    if (leaves(part)) {
        return needs(other, part);
    }
    return backwards ? comes_after_backwards(part, other) : needs(part, other);
}

static bool complete(Plan *plan, bool backwards, Error *error) {
    for (size_t index = 0; index < plan->parts.count; index++) {
        Part *part = plan->parts.items[index];
        for (size_t other = 0; other < plan->parts.count; other++) {
            if (comes_after(plan, part, plan->parts.items[other], backwards)) {
                VECTOR_PUSH(plan->arena, &part->after, plan->parts.items[other]);
            }
        }
    }
    return plan_complete(plan, error);
}

static bool is_member(Arena *arena, const History *head, const Release *release) {
    for (size_t index = 0; index < head->standing.count; index++) {
        RecordMembers members = record_members(arena, head->standing.items[index]);
        for (size_t position = 0; position < members.count; position++) {
            if (text_equal(members.items[position].name, release->name) &&
                text_equal(members.items[position].namespace, release->namespace)) {
                return true;
            }
        }
    }
    return false;
}

// The two would fight over the same objects, and each command would see only one of them.
static bool check_format(Plan *plan, const Release *release, Error *error) {
    ReleaseFormat other = release->format == RELEASE_CHART ? RELEASE_MANIFESTS : RELEASE_CHART;
    const History *history = histories_get(plan->histories, release->name, release->namespace, other, error);
    if (!history || !history->standing.count || is_member(plan->arena, history, release)) {
        return history != NULL;
    }
    return error_set(error,
                     "the release %.*s was installed from %s, and cannot be upgraded from %s; choose another "
                     "name, and add --take-ownership to move its objects there",
                     TEXT_ARG(release->name), other == RELEASE_CHART ? "a chart" : "manifests",
                     other == RELEASE_CHART ? "manifests" : "a chart");
}

bool plan_apply(Plan *plan, const Releases *graph, Error *error) {
    if (graph->count == 1 && !check_format(plan, graph->items[0], error)) {
        return false;
    }
    for (size_t index = 0; index < graph->count; index++) {
        histories_prefetch(plan->histories, graph->items[index]->name, graph->items[index]->namespace);
    }
    for (size_t index = 0; index < graph->count; index++) {
        Release *release = graph->items[index];
        History *history =
            histories_get(plan->histories, release->name, release->namespace, release->format, error);
        bool is_head = index + 1 == graph->count;
        // A source that could not be read in full may lack members that it does not mean to remove.
        if (!history ||
            (is_head && !release->incomplete && !add_leaving_members(plan, history, false, error)) ||
            !add_part(plan, OPERATION_UPGRADE, release, history, error)) {
            return false;
        }
    }
    return complete(plan, false, error);
}

// A rollback takes each member to the revision that the head's record names, and a status takes it as it is.
static bool add_recorded_members(Plan *plan, Operation operation, const Record *head, Error *error) {
    RecordMembers members = record_members(plan->arena, head);
    prefetch_members(plan, &members);
    for (size_t index = 0; index < members.count; index++) {
        const RecordMember *member = &members.items[index];
        History *history = member_history(plan, member, error);
        if (history && operation == OPERATION_STATUS && !history->standing.count) {
            findings_add(&plan->findings, "drift", SEVERITY_ERROR, "the release %.*s/%.*s is not installed",
                         TEXT_ARG(member->namespace), TEXT_ARG(member->name));
            continue;
        }
        int64_t revision =
            history && operation == OPERATION_STATUS ? history_last(history)->revision : member->revision;
        const Record *record = history ? load_revision(history, revision, error) : NULL;
        Part *part = record ? add_recorded(plan, operation, history, record, error) : NULL;
        if (!part) {
            return false;
        }
        part->release->needs = member->needs;
    }
    return true;
}

bool plan_rollback(Plan *plan, History *history, int64_t revision, Error *error) {
    const Record *good = history_last_good(history);
    if (!revision && !good) {
        return error_set(error, "the release %.*s has no earlier revision that was deployed",
                         TEXT_ARG(history->name));
    }
    const Record *record = load_revision(history, revision ? revision : good->revision, error);
    return record && add_recorded_members(plan, OPERATION_ROLLBACK, record, error) &&
           add_leaving_members(plan, history, true, error) &&
           add_recorded(plan, OPERATION_ROLLBACK, history, record, error) && complete(plan, true, error);
}

bool plan_uninstall(Plan *plan, History *history, Error *error) {
    return add_leaving_members(plan, history, history->previous && history->previous->never_deployed,
                               error) &&
           add_part(plan, OPERATION_UNINSTALL, NULL, history, error) && complete(plan, false, error);
}

bool plan_status(Plan *plan, History *history, Error *error) {
    if (!history->standing.count) {
        return error_set(error, "the release %.*s is uninstalled", TEXT_ARG(history->name));
    }
    const Record *record = history_last(history);
    return add_recorded_members(plan, OPERATION_STATUS, record, error) &&
           add_recorded(plan, OPERATION_STATUS, history, record, error) && plan_complete(plan, error);
}
