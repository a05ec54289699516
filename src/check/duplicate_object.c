#include "check/rule.h"

static void check(const Facts *facts, Findings *findings) {
    const Objects *duplicates = &facts->new_release->duplicates;
    for (size_t index = 0; index < duplicates->count; index++) {
        const Object *later = duplicates->items[index];
        const Object *first = release_find(facts->new_release, later->id);
        SCRATCH(scratch);
        // One copy may spell out the namespace that the other takes by default.
        Value *copies[] = {value_copy(scratch, first->value), value_copy(scratch, later->value)};
        value_remove(value_at(copies[0], "metadata"), TEXT("namespace"));
        value_remove(value_at(copies[1], "metadata"), TEXT("namespace"));
        if (value_equal(copies[0], copies[1])) {
            continue;
        }
        // Subcharts often bring the same CRD in their crds/, and Helm keeps the first without a word.
        bool is_shared = first->role == ROLE_DEFINITION && later->role == ROLE_DEFINITION;
        Finding *finding = findings_add_about(
            findings, "duplicate-object", is_shared ? SEVERITY_WARNING : SEVERITY_ERROR, later, NULL,
            "is defined twice with different content, so one copy would be lost");
        finding_set_label(finding, "defined again here");
        finding->related = value_location(first->value);
        finding->related_label = TEXT("first defined here");
        finding_set_fix(finding, "remove one copy, or give it another name or namespace");
    }
}

const Rule duplicate_object_rule = {
    .id = "duplicate-object",
    .summary = "one object is defined twice, with different content",
    .explanation =
        "An object's identity is its group, kind, namespace and name. Helm and kubectl write both copies, one over the other, and report success. The same name in another namespace is another object, and two copies that are equal lose nothing. Two copies of a CRD in crds/ are a warning. Where this is allowed, refit writes the first copy.",
    .example =
        "Two files each hold a ConfigMap named settings, one with mode: primary and one with mode: replica.",
    .remedy = "Remove one copy, or give it another name or namespace.",
    .check = check,
};
