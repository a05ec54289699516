#include "check/shared_definition.h"

#include "base/codec.h"
#include "kube/marks.h"

static int64_t count_fields(const Value *schema) {
    if (!schema) {
        return 0;
    }
    const Value *properties = value_at(schema, "properties");
    int64_t count =
        count_fields(value_at(schema, "items")) + count_fields(value_at(schema, "additionalProperties"));
    for (size_t index = 0; index < value_member_count(properties); index++) {
        count += 1 + count_fields(properties->members[index].value);
    }
    return count;
}

// Within one API version, schemas grow with time.
static int64_t fields_lost(const Change *change) {
    const Value *versions = value_at(change->wanted->value, "spec.versions");
    int64_t lost = 0;
    for (size_t index = 0; index < value_length(versions); index++) {
        const Value *live = value_find_item(value_at(change->live->value, "spec.versions"), "name",
                                            value_text_at(versions->items[index], "name"));
        if (live) {
            lost += count_fields(value_at(live, "schema.openAPIV3Schema")) -
                    count_fields(value_at(versions->items[index], "schema.openAPIV3Schema"));
        }
    }
    return lost;
}

// Whether the last revision's chart had another text for it, so that the change is this chart's own.
static bool is_changed_by_the_chart(const Facts *facts, const Change *change) {
    const Value *files = value_at(facts->old_release ? facts->old_release->chart : NULL, "files");
    const SourceFile *source = value_location(change->wanted->value).file;
    for (size_t index = 0; source && index < value_length(files); index++) {
        SCRATCH(scratch);
        Text content;
        if (text_starts_with(value_text_at(files->items[index], "name"), TEXT("crds/")) &&
            base64_decode(scratch, value_text_at(files->items[index], "data"), &content) &&
            text_contains(content, change->id.name)) {
            return !text_equal(content, source->content);
        }
    }
    return false;
}

bool shared_definition_check(const Facts *facts, const Change *change, Findings *findings) {
    if (change->wanted->role != ROLE_DEFINITION || facts->new_release->format != RELEASE_CHART ||
        facts->take_ownership || marks_owner(change->live->value).name.length) {
        return false;
    }
    int64_t lost = fields_lost(change);
    if (lost <= 0 || is_changed_by_the_chart(facts, change)) {
        return false;
    }
    Finding *finding = findings_add_about(
        findings, "ownership-conflict", SEVERITY_ERROR, change->wanted, NULL,
        "seems to be maintained by something else: the chart's copy is older, with %zu field%s fewer than the cluster's",
        (size_t)lost, text_plural((size_t)lost));
    finding_set_fix(
        finding,
        "leave it as it is: %.*s --skip-crds\nor set it back, if nothing else needs it: %.*s --take-ownership",
        TEXT_ARG(facts->command), TEXT_ARG(facts->command));
    return true;
}
