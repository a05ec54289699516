#include "store/record.h"

#include "kube/hook.h"

#include <inttypes.h>

// A description must not grow a record that only just fits.
enum {
    LONGEST_DESCRIPTION = 1000
};

Text record_secret_name(Arena *arena, const Record *record) {
    return text_format(arena, "%s.release.v1.%.*s.v%" PRId64,
                       record->format == RELEASE_CHART ? "sh.helm" : "refit", TEXT_ARG(record->name),
                       record->revision);
}

Record *record_from_secret(Arena *arena, const Value *secret) {
    SCRATCH(scratch);
    Text owner = object_label(secret, "owner");
    Record record = {.name = object_label(secret, "name"),
                     .namespace = value_text_at(secret, "metadata.namespace"),
                     .format = text_is(owner, "helm") ? RELEASE_CHART : RELEASE_MANIFESTS,
                     .status = object_label(secret, "status"),
                     .secret = secret};
    // A backup copy has the labels, but not the name.
    if (!text_among(owner, "helm refit") ||
        !text_to_integer(object_label(secret, "version"), &record.revision) || record.revision < 1 ||
        record.revision > INT32_MAX ||
        !text_equal(record_secret_name(scratch, &record), value_text_at(secret, "metadata.name"))) {
        return NULL;
    }
    Record *kept = ARENA_NEW(arena, Record);
    *kept = record;
    return kept;
}

static void put_labels(Arena *arena, Value *labels, const Value *more) {
    for (size_t index = 0; index < value_member_count(more); index++) {
        Member label = more->members[index];
        if (text_is(value_text(label.value), "null")) {
            value_remove(labels, label.key);
        } else if (!text_among(label.key, RECORD_OWN_LABELS)) {
            value_put(arena, labels, label.key, label.value);
        }
    }
}

void record_set_labels(Arena *arena, Record *record, const Record *before, const Value *given) {
    Value *secret = value_new_map(arena);
    Value *labels = value_ensure_map(arena, secret, "metadata.labels");
    put_labels(arena, labels, before ? value_at(before->secret, "metadata.labels") : NULL);
    put_labels(arena, labels, given);
    record->secret = secret;
}

bool record_is_pending(const Record *record) {
    return record &&
           (text_starts_with(record->status, TEXT("pending-")) || text_is(record->status, "uninstalling"));
}

void record_set_status(Arena *arena, Record *record, const char *status, Text description) {
    Value *info = value_ensure_map(arena, record->payload, "info");
    record->status = text_of(status);
    value_set_text(arena, info, "status", record->status);
    if (description.length) {
        value_set_text(arena, info, "description", text_slice(description, 0, LONGEST_DESCRIPTION));
    }
}

Text record_description(const Record *record) {
    return value_text_at(record->payload, "info.description");
}

Text record_chart(Arena *arena, const Record *record) {
    const Value *metadata = value_at(record->payload, "chart.metadata");
    return metadata ? text_format(arena, "%.*s-%.*s", TEXT_ARG(value_text_at(metadata, "name")),
                                  TEXT_ARG(value_text_at(metadata, "version")))
                    : TEXT("");
}

// A Secret that was restored from a backup is younger than its revision.
Milliseconds record_time(const Record *record) {
    Milliseconds recorded = time_parse(value_text_at(record->payload, "info.last_deployed"));
    return recorded ? recorded : time_parse(value_text_at(record->secret, "metadata.creationTimestamp"));
}

Value *record_summary(Arena *arena, const Record *record) {
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "name", record->name);
    value_set_text(arena, value, "namespace", record->namespace);
    value_set(arena, value, "revision", value_new_integer(arena, record->revision));
    value_set_text(arena, value, "status", record->status);
    value_set_text(arena, value, "updated", time_format(arena, record_time(record)));
    value_set_text(arena, value, "source",
                   record->format == RELEASE_CHART ? TEXT("chart") : TEXT("manifests"));
    if (record->payload) {
        value_set_text(arena, value, "chart", record_chart(arena, record));
        value_set_text(arena, value, "description", record_description(record));
    }
    return value;
}

void record_note_hook(Arena *arena, Record *record, const Object *hook, const char *phase,
                      Milliseconds started, Milliseconds ended) {
    Value *entry = value_find_item(value_at(record->payload, "hooks"), "manifest", hook->hook->manifest);
    if (entry) {
        Value *run = value_ensure_map(arena, entry, "last_run");
        value_set_text(arena, run, "started_at", time_format(arena, started));
        value_set_text(arena, run, "completed_at", time_format(arena, ended));
        value_set_text(arena, run, "phase", text_of(phase));
    }
}

void record_findings(const Record *record, Findings *findings) {
    const Value *kept = value_at(record->notes, "findings");
    for (size_t index = 0; index < value_length(kept); index++) {
        finding_from_value(findings, kept->items[index]);
    }
}

RecordMembers record_members(Arena *arena, const Record *record) {
    RecordMembers members = {0};
    const Value *list = record ? value_at(record->payload, "members") : NULL;
    for (size_t index = 0; index < value_length(list); index++) {
        const Value *entry = list->items[index];
        RecordMember member = {.name = value_text_at(entry, "name"),
                               .namespace = value_text_at(entry, "namespace"),
                               .format = value_true_at(entry, "chart") ? RELEASE_CHART : RELEASE_MANIFESTS,
                               .revision = value_integer_at(entry, "revision", 0),
                               .needs = value_texts(arena, value_at(entry, "needs")),
                               .adopted = value_integer_at(entry, "adopted", 0)};
        VECTOR_PUSH(arena, &members, member);
    }
    return members;
}

bool record_member_is(const RecordMember *member, const Release *release) {
    return text_equal(release->name, member->name) && text_equal(release->namespace, member->namespace) &&
           release->format == member->format;
}

void record_add_member(Arena *arena, Record *record, RecordMember member) {
    Value *entry = value_new_map(arena);
    value_set_text(arena, entry, "name", member.name);
    value_set_text(arena, entry, "namespace", member.namespace);
    value_set(arena, entry, "chart", value_new_boolean(arena, member.format == RELEASE_CHART));
    value_set(arena, entry, "revision", value_new_integer(arena, member.revision));
    value_set(arena, entry, "needs", value_new_texts(arena, &member.needs));
    if (member.adopted) {
        value_set(arena, entry, "adopted", value_new_integer(arena, member.adopted));
    }
    if (!value_at(record->payload, "members")) {
        value_set(arena, record->payload, "members", value_new_list(arena));
    }
    value_push(arena, value_at(record->payload, "members"), entry);
}
