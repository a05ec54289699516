#include "rollout/revision_changes.h"

#include <inttypes.h>

typedef struct Comparer {
    Arena *arena;
    Histories *histories;
    Redactor *redactor;
    RevisionChanges *result;
} Comparer;

static Release *load(const Comparer *comparer, History *history, int64_t revision, Error *error) {
    Record *record = history_revision(history, revision);
    if (!record) {
        error_set(error, "revision %" PRId64 " of %.*s is not kept", revision, TEXT_ARG(history->name));
        return NULL;
    }
    Release *release = history_load(history, &(Records){.items = &record, .count = 1}, error)
                           ? record_release(comparer->arena, record, history->discovery, error)
                           : NULL;
    if (release) {
        redactor_add_release(comparer->redactor, release);
        redactor_add_settings(comparer->redactor, release->config);
    }
    return release;
}

static void add_changes(const Comparer *comparer, const Release *before, Release *after) {
    VECTOR_PUSH(comparer->arena, &comparer->result->releases, after);
    Changes changes = changes_between(comparer->arena, before, after);
    for (size_t index = 0; index < changes.count; index++) {
        Change *change = changes.items[index];
        change->live = change->previous;
        change->result = change->wanted ? change->wanted->value : NULL;
        if (change_object(change)->role != ROLE_HOOK) {
            VECTOR_PUSH(comparer->arena, &comparer->result->changes, change);
        }
    }
}

// An uninstall's record repeats what it removed, and leaves nothing.
static Release *load_outcome(const Comparer *comparer, History *history, int64_t revision, Error *error) {
    Release *release = revision ? load(comparer, history, revision, error) : NULL;
    if (!revision ||
        (release && text_starts_with(history_revision(history, revision)->status, TEXT("uninstall")))) {
        return release_new(comparer->arena, history->name, history->namespace, history->format);
    }
    return release;
}

static bool compare(const Comparer *comparer, History *history, int64_t revision, Error *error) {
    Release *after = load_outcome(comparer, history, revision, error);
    const Release *before = after ? load_outcome(comparer, history, revision - 1, error) : NULL;
    if (before) {
        add_changes(comparer, before, after);
    }
    return before != NULL;
}

static const RecordMember *find_member(const RecordMembers *members, const RecordMember *member) {
    for (size_t index = 0; index < members->count; index++) {
        const RecordMember *other = &members->items[index];
        if (other->format == member->format && text_equal(other->name, member->name) &&
            text_equal(other->namespace, member->namespace)) {
            return other;
        }
    }
    return NULL;
}

static Milliseconds stored_at(const Record *record) {
    return time_parse(value_text_at(record->secret, "metadata.creationTimestamp"));
}

// A head lists the revision that a member is to get. A run that failed may have left that to the next.
static bool compare_member(const Comparer *comparer, const RecordMember *member, const Record *head,
                           const Record *earlier, Error *error) {
    RecordMembers before = record_members(comparer->arena, earlier);
    const RecordMember *was = find_member(&before, member);
    bool is_same = was && was->revision == member->revision;
    if (is_same && !text_is(earlier->status, "failed")) {
        return true;
    }
    History *history =
        histories_get(comparer->histories, member->name, member->namespace, member->format, error);
    if (!history) {
        return false;
    }
    const Record *record = history_revision(history, member->revision);
    bool is_unreached = !history->records.count || history_last(history)->revision < member->revision;
    return is_unreached || (is_same && (!record || stored_at(record) < stored_at(head))) ||
           compare(comparer, history, member->revision, error);
}

// One that has left has an uninstall as its next revision, unless it was let go.
static bool compare_leaver(const Comparer *comparer, const RecordMember *member, Error *error) {
    History *history =
        histories_get(comparer->histories, member->name, member->namespace, member->format, error);
    const Record *next = history ? history_revision(history, member->revision + 1) : NULL;
    bool was_uninstalled = next && text_starts_with(next->status, TEXT("uninstall"));
    return history && (!was_uninstalled || compare(comparer, history, next->revision, error));
}

bool revision_changes(Histories *histories, History *history, int64_t revision, Redactor *redactor,
                      RevisionChanges *result, Error *error) {
    Comparer comparer = {history->arena, histories, redactor, result};
    Record *head = history_revision(history, revision);
    if (!head) {
        return load(&comparer, history, revision, error) != NULL;
    }
    Record *both[] = {head, history_revision(history, revision - 1)};
    if (!history_load(history, &(Records){.items = both, .count = both[1] ? 2 : 1}, error)) {
        return false;
    }
    RecordMembers members = record_members(history->arena, head);
    for (size_t index = 0; index < members.count; index++) {
        if (!compare_member(&comparer, &members.items[index], head, both[1], error)) {
            return false;
        }
    }
    RecordMembers before = record_members(history->arena, both[1]);
    for (size_t index = 0; index < before.count; index++) {
        if (!find_member(&members, &before.items[index]) &&
            !compare_leaver(&comparer, &before.items[index], error)) {
            return false;
        }
    }
    return compare(&comparer, history, revision, error);
}
