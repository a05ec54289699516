// The one record behind every command and output format. It is data: src/report renders it.
// No Secret value may go into any of its fields.
#pragma once

#include "base/table.h"
#include "kube/object.h"

typedef enum Severity {
    SEVERITY_NOTE,
    SEVERITY_WARNING, // it may fail, and the user can act on it
    SEVERITY_ERROR,   // it will fail, or lose data
} Severity;

typedef struct Finding {
    Arena *arena;
    const char *rule;
    Severity severity;
    Text message; // states the fault, in one line
    Text fix;     // the remedy; may have several lines

    ObjectId object; // the kind is empty where it is about no object
    Text api_version;
    Text field;
    Location location;
    Text label; // a few words under the quoted line

    Location related; // a second place, such as the other copy
    Text related_label;

    VECTOR(ObjectId) chain; // from the object asked about down to the one at fault
    Texts evidence;
    size_t case_count; // given to finding_add_case

    bool allowed; // by --allow or an annotation: shown, but it stops nothing
} Finding;

typedef struct Findings {
    Arena *arena;
    Finding **items;
    size_t count;
    size_t capacity;
    Table faults; // the objects with an error, among the first `indexed` findings
    size_t indexed;
} Findings;

PRINTF_LIKE(4)
Finding *findings_add(Findings *findings, const char *rule, Severity severity, const char *format, ...);

// The same, with a message that starts with the object ("Deployment hub/web " + format), placed at `node`,
// which is a node of the object's value or NULL for the object as a whole.
PRINTF_LIKE(6)
Finding *findings_add_about(Findings *findings, const char *rule, Severity severity, const Object *object,
                            const Value *node, const char *format, ...);

// Sets the object, field and location. All is copied, so the finding outlives the object.
void finding_place(Finding *finding, const Object *object, const Value *node);

// Sets the field to a path that may not exist in the object, and the location to the nearest node that does.
void finding_place_path(Finding *finding, const Object *object, Text path);

PRINTF_LIKE(2) void finding_set_fix(Finding *finding, const char *format, ...);
PRINTF_LIKE(2) void finding_set_label(Finding *finding, const char *format, ...);
PRINTF_LIKE(2) void finding_add_evidence(Finding *finding, const char *format, ...);

// Evidence for one cause that shows in many places: the first few are listed, and the rest counted.
void finding_add_case(Finding *finding, Text text);
void finding_add_also(Finding *finding, ObjectId other);

// Those that are not allowed.
size_t findings_count(const Findings *findings, Severity severity);

// Whether there is an error, allowed or not, about this object.
bool findings_fault(Findings *findings, ObjectId id);

const char *severity_name(Severity severity);

// As in the JSON output, and back, for records and bundles.
Value *finding_to_value(Arena *arena, const Finding *finding);
Value *findings_to_value(Arena *arena, const Findings *findings);
Finding *finding_from_value(Findings *findings, const Value *value);
Value *object_id_to_value(Arena *arena, ObjectId id, Text api_version);
ObjectId object_id_from_value(const Value *value);

// For sorting Findings, errors first.
int finding_compare_severity(const void *left, const void *right);
