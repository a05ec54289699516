// Taking over the fields of whoever deployed an object before: kubectl, Helm 3, or another release.
#include "kube/managed_fields.h"

#include "kube/marks.h"

typedef struct Adoption {
    const char *manager;
    bool first;        // the manager has never applied this object
    bool has_deployer; // some tool has marked it, so what kubectl did to it was done by hand
} Adoption;

static bool holds_marks(const Value *entry) {
    const Value *annotations = value_at(entry, "fieldsV1.f:metadata.f:annotations");
    for (size_t index = 0; index < value_member_count(annotations); index++) {
        if (marks_include(text_from(annotations->members[index].key, 2))) {
            return !managed_fields_by_hand(value_text_at(entry, "manager"));
        }
    }
    return false;
}

static bool is_adopted(const Adoption *adoption, const Value *entry) {
    Text manager = value_text_at(entry, "manager");
    if (value_at(entry, "subresource")) {
        return false;
    }
    if (text_is(manager, adoption->manager) || holds_marks(entry)) {
        return true;
    }
    return adoption->first && !adoption->has_deployer &&
           (text_among(manager,
                       "kubectl-client-side-apply kubectl-create kubectl-last-applied before-first-apply") ||
            managed_fields_is_apply(entry, "kubectl"));
}

static void unite(Arena *arena, Value *fields, const Value *more) {
    for (size_t index = 0; index < value_member_count(more); index++) {
        Member member = more->members[index];
        if (!value_get(fields, member.key)) {
            value_put(arena, fields, member.key, value_new_map(arena));
        }
        unite(arena, value_get(fields, member.key), member.value);
    }
}

// The server fills in rollingUpdate, gives it to nobody, and then refuses another strategy beside it.
static bool claim_rolling_update(Arena *arena, Value *fields, const Value *live, const Value *body) {
    const char *name = value_at(body, "spec.strategy") ? "strategy" : "updateStrategy";
    const Value *wanted = value_at(value_at(body, "spec"), name);
    const Value *running = value_at(value_at(live, "spec"), name);
    if (!text_is(api_version_group(value_text_at(body, "apiVersion")), "apps") ||
        !text_among(value_text_at(wanted, "type"), "Recreate OnDelete") ||
        value_at(wanted, "rollingUpdate") || !value_at(running, "rollingUpdate") ||
        text_equal(value_text_at(wanted, "type"), value_text_at(running, "type"))) {
        return false;
    }
    Value *claimed =
        value_ensure_map(arena, fields, text_format(arena, "f:spec.f:%s.f:rollingUpdate", name).data);
    value_set(arena, claimed, ".", value_new_map(arena));
    const Value *settings = value_at(running, "rollingUpdate");
    for (size_t index = 0; index < value_member_count(settings); index++) {
        value_put(arena, claimed, text_format(arena, "f:%.*s", TEXT_ARG(settings->members[index].key)),
                  value_new_map(arena));
    }
    return true;
}

// Whoever applies stringData holds that, and not the data that it becomes, so no key would ever be removed.
static bool claim_string_data(Arena *arena, Value *fields, const Value *live) {
    const Value *keys = value_at(fields, "f:stringData");
    if (!keys || !text_is(value_text_at(live, "kind"), "Secret")) {
        return false;
    }
    unite(arena, value_ensure_map(arena, fields, "f:data"), keys);
    return value_remove(fields, TEXT("f:stringData"));
}

static bool is_settled(const Adoption *adoption, const Value *entries, const Value *live, const Value *body) {
    for (size_t index = 0; index < value_length(entries); index++) {
        const Value *entry = entries->items[index];
        if (is_adopted(adoption, entry) && (!managed_fields_is_apply(entry, adoption->manager) ||
                                            value_at(entry, "fieldsV1.f:stringData"))) {
            return false;
        }
    }
    SCRATCH(scratch);
    return !claim_rolling_update(scratch, value_new_map(scratch), live, body);
}

Value *managed_fields_entry(Arena *arena, const Value *live, const char *manager, Value *fields) {
    Value *entry = value_new_map(arena);
    value_set_text(arena, entry, "manager", text_of(manager));
    value_set_text(arena, entry, "operation", TEXT("Apply"));
    value_set_text(arena, entry, "apiVersion", value_text_at(live, "apiVersion"));
    value_set_text(arena, entry, "fieldsType", TEXT("FieldsV1"));
    value_set(arena, entry, "fieldsV1", fields);
    return entry;
}

const Value *managed_fields_adopt(Arena *arena, const Value *live, const Value *body, const char *manager) {
    const Value *entries = value_at(live, "metadata.managedFields");
    Adoption adoption = {.manager = manager, .first = true};
    for (size_t index = 0; index < value_length(entries); index++) {
        adoption.first = adoption.first && !managed_fields_is_apply(entries->items[index], manager);
        adoption.has_deployer = adoption.has_deployer || holds_marks(entries->items[index]);
    }
    if (is_settled(&adoption, entries, live, body)) {
        return NULL;
    }
    Value *rewritten = value_new_list(arena);
    Value *fields = value_new_map(arena);
    Value *own = managed_fields_entry(arena, live, manager, fields);
    value_push(arena, rewritten, own);
    for (size_t index = 0; index < value_length(entries); index++) {
        Value *entry = entries->items[index];
        if (is_adopted(&adoption, entry)) {
            unite(arena, fields, value_at(entry, "fieldsV1"));
            value_set_text(arena, own, "apiVersion", value_text_at(entry, "apiVersion"));
        } else {
            value_push(arena, rewritten, entry);
        }
    }
    claim_rolling_update(arena, fields, live, body);
    claim_string_data(arena, fields, live);
    return rewritten;
}
