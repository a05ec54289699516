#include "check/crd_preflight.h"

#include "kube/schema.h"
#include "value/path.h"

typedef struct Walk {
    Arena *arena;
    const Object *definition;
    Text version;
    Buffer path;
    Finding *finding;
    Findings *findings;
} Walk;

static void refuse(Walk *walk, const Value *node, Text change) {
    Text what =
        text_format(walk->arena, "in %.*s, %.*s %.*s", TEXT_ARG(walk->version),
                    TEXT_ARG(text_or(buffer_text(&walk->path), TEXT("the resource"))), TEXT_ARG(change));
    if (walk->finding) {
        finding_add_case(walk->finding, what);
        return;
    }
    walk->finding = findings_add_about(walk->findings, "crd-incompatible", SEVERITY_WARNING, walk->definition,
                                       node, "changes in a way that OLM v1 refuses: %s", what.data);
    finding_set_fix(walk->finding,
                    "make the change in a new version of the API; or users of OLM v1 have to set\n"
                    "spec.install.preflight.crdUpgradeSafety.enforcement to None");
}

static bool is_within(Arena *arena, const Value *few, const Value *many) {
    Table members = {.arena = arena};
    for (size_t index = 0; index < value_length(many); index++) {
        table_add(&members, json_text(arena, many->items[index]));
    }
    for (size_t index = 0; index < value_length(few); index++) {
        if (!table_get(&members, json_text(arena, few->items[index]))) {
            return false;
        }
    }
    return true;
}

static bool is_loosened(Arena *arena, Text keyword, const Value *before, const Value *after) {
    if (text_is(keyword, "required")) {
        return is_within(arena, after, before);
    }
    if (text_is(keyword, "enum")) {
        return !after || (before && is_within(arena, before, after));
    }
    if (text_starts_with(keyword, TEXT("min"))) {
        return value_integer(after, INT64_MIN) <= value_integer(before, INT64_MIN);
    }
    if (text_starts_with(keyword, TEXT("max"))) {
        return value_integer(after, INT64_MAX) >= value_integer(before, INT64_MAX);
    }
    return text_among(keyword, "description properties") || (text_is(keyword, "items") && before && after);
}

static void compare(Walk *walk, const Value *before, const Value *after);

static void compare_keyword(Walk *walk, Text keyword, const Value *before, const Value *after) {
    const Value *old_value = value_get(before, keyword);
    const Value *new_value = value_get(after, keyword);
    if (text_among(keyword, "items additionalProperties") && value_is(old_value, VALUE_MAP) &&
        value_is(new_value, VALUE_MAP)) {
        size_t length = walk->path.length;
        buffer_add_string(&walk->path, text_is(keyword, "items") ? "[*]" : ".*");
        compare(walk, old_value, new_value);
        walk->path.length = length;
    } else if (!is_loosened(walk->arena, keyword, old_value, new_value) &&
               !value_equal(old_value, new_value)) {
        refuse(walk, new_value ? new_value : after,
               text_format(walk->arena, "changes its %.*s", TEXT_ARG(keyword)));
    }
}

static void compare(Walk *walk, const Value *before, const Value *after) {
    for (size_t index = 0; index < value_member_count(after); index++) {
        compare_keyword(walk, after->members[index].key, before, after);
    }
    for (size_t index = 0; index < value_member_count(before); index++) {
        if (!value_get(after, before->members[index].key)) {
            compare_keyword(walk, before->members[index].key, before, after);
        }
    }
    const Value *fields = value_at(before, "properties");
    size_t length = walk->path.length;
    for (size_t index = 0; index < value_member_count(fields); index++) {
        const Value *kept = value_get(value_at(after, "properties"), fields->members[index].key);
        path_add_key(&walk->path, fields->members[index].key);
        if (kept) {
            compare(walk, fields->members[index].value, kept);
        } else {
            refuse(walk, after, TEXT("is gone"));
        }
        walk->path.length = length;
    }
}

void crd_preflight_check(const Change *change, Finding *finding, Findings *findings) {
    SCRATCH(scratch);
    if (finding) {
        finding_add_evidence(finding,
                             "OLM v1 refuses this outright, and v0 wherever a resource does not fit");
        return;
    }
    Walk walk = {scratch, change->wanted, .path = {.arena = scratch}, .findings = findings};
    const Value *versions = value_at(change->wanted->value, "spec.versions");
    for (size_t index = 0; index < value_length(versions); index++) {
        walk.version = value_text_at(versions->items[index], "name");
        const Value *before = value_at(definition_version(change_before(change)->value, walk.version),
                                       "schema.openAPIV3Schema");
        if (before) {
            compare(&walk, before, value_at(versions->items[index], "schema.openAPIV3Schema"));
        }
    }
}
