#include "kube/finding.h"

#include "value/path.h"

static const char *const severity_names[] = {"note", "warning", "error"};

static Finding *add(Findings *findings, const char *rule, Severity severity, Text message) {
    Finding *finding = ARENA_NEW(findings->arena, Finding);
    *finding = (Finding){.arena = findings->arena, .rule = rule, .severity = severity, .message = message};
    VECTOR_PUSH(findings->arena, findings, finding);
    return finding;
}

// Formats the arguments that follow `format` in the calling function.
#define FORMAT_ARGUMENTS(target, arena, format)                                                              \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    target = text_format_list(arena, format, arguments);                                                     \
    va_end(arguments)

Finding *findings_add(Findings *findings, const char *rule, Severity severity, const char *format, ...) {
    Text message;
    FORMAT_ARGUMENTS(message, findings->arena, format);
    return add(findings, rule, severity, message);
}

Finding *findings_add_about(Findings *findings, const char *rule, Severity severity, const Object *object,
                            const Value *node, const char *format, ...) {
    SCRATCH(scratch);
    Text rest;
    FORMAT_ARGUMENTS(rest, scratch, format);
    Text subject = object_id_describe(scratch, object->id);
    Finding *finding = findings_add(findings, rule, severity, "%s %s", subject.data, rest.data);
    finding_place(finding, object, node);
    return finding;
}

void finding_place(Finding *finding, const Object *object, const Value *node) {
    finding->object = object_id_copy(finding->arena, object->id);
    finding->api_version = text_copy(finding->arena, object->api_version);
    finding->field = node ? value_path_to(finding->arena, object->value, node) : TEXT("");
    finding->location = value_location(node && node->file ? node : object->value);
}

void finding_place_path(Finding *finding, const Object *object, Text path) {
    finding_place(finding, object, value_nearest(object->value, path));
    finding->field = text_copy(finding->arena, text_without_prefix(path, TEXT(".")));
}

void finding_set_fix(Finding *finding, const char *format, ...) {
    FORMAT_ARGUMENTS(finding->fix, finding->arena, format);
}

void finding_set_label(Finding *finding, const char *format, ...) {
    FORMAT_ARGUMENTS(finding->label, finding->arena, format);
}

void finding_add_evidence(Finding *finding, const char *format, ...) {
    Text evidence;
    FORMAT_ARGUMENTS(evidence, finding->arena, format);
    VECTOR_PUSH(finding->arena, &finding->evidence, evidence);
}

void finding_add_case(Finding *finding, Text text) {
    enum {
        MOST_LISTED = 8
    };
    if (++finding->case_count <= MOST_LISTED) {
        finding_add_evidence(finding, "%.*s", TEXT_ARG(text));
        return;
    }
    finding->evidence.count -= finding->case_count > MOST_LISTED + 1;
    finding_add_evidence(finding, "and %zu more", finding->case_count - MOST_LISTED);
}

void finding_add_also(Finding *finding, ObjectId other) {
    SCRATCH(scratch);
    finding_add_case(finding, text_format(scratch, "also %s", object_id_describe(scratch, other).data));
}

size_t findings_count(const Findings *findings, Severity severity) {
    size_t count = 0;
    for (size_t index = 0; index < findings->count; index++) {
        count += findings->items[index]->severity == severity && !findings->items[index]->allowed;
    }
    return count;
}

bool findings_fault(Findings *findings, ObjectId id) {
    findings->faults.arena = findings->arena;
    for (; findings->indexed < findings->count; findings->indexed++) {
        Finding *finding = findings->items[findings->indexed];
        if (finding->severity == SEVERITY_ERROR) {
            object_table_put(&findings->faults, finding->object, finding);
        }
    }
    return object_table_get(&findings->faults, id) != NULL;
}

const char *severity_name(Severity severity) {
    return severity_names[severity];
}

Value *object_id_to_value(Arena *arena, ObjectId id, Text api_version) {
    Value *value = value_new_map(arena);
    if (api_version.length) {
        value_set_text(arena, value, "apiVersion", api_version);
    } else if (id.group.length) {
        value_set_text(arena, value, "group", id.group);
    }
    value_set_text(arena, value, "kind", id.kind);
    value_set_text(arena, value, "namespace", id.namespace);
    value_set_text(arena, value, "name", id.name);
    return value;
}

ObjectId object_id_from_value(const Value *value) {
    Text group =
        text_or(api_version_group(value_text_at(value, "apiVersion")), value_text_at(value, "group"));
    return (ObjectId){group, value_text_at(value, "kind"), value_text_at(value, "namespace"),
                      value_text_at(value, "name")};
}

static Value *location_to_value(Arena *arena, Location location) {
    if (!location.file) {
        return value_new_null(arena);
    }
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "file", location.file->path);
    value_set(arena, value, "line", value_new_integer(arena, location.line));
    return value;
}

static Location location_from_value(Arena *arena, const Value *value) {
    Text path = value_text_at(value, "file");
    return (Location){path.length ? source_file_new(arena, path, TEXT("")) : NULL,
                      (uint32_t)value_integer_at(value, "line", 0), 0};
}

Value *finding_to_value(Arena *arena, const Finding *finding) {
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "rule", text_of(finding->rule));
    value_set_text(arena, value, "severity", text_of(severity_name(finding->severity)));
    value_set_text(arena, value, "message", finding->message);
    value_set_text(arena, value, "fix", finding->fix);
    value_set(arena, value, "object",
              finding->object.kind.length ? object_id_to_value(arena, finding->object, finding->api_version)
                                          : value_new_null(arena));
    value_set_text(arena, value, "field", finding->field);
    value_set(arena, value, "source", location_to_value(arena, finding->location));
    if (finding->related.file) {
        value_set(arena, value, "related", location_to_value(arena, finding->related));
    }
    Value *chain = value_new_list(arena);
    for (size_t index = 0; index < finding->chain.count; index++) {
        value_push(arena, chain, object_id_to_value(arena, finding->chain.items[index], TEXT("")));
    }
    value_set(arena, value, "chain", chain);
    value_set(arena, value, "evidence", value_new_texts(arena, &finding->evidence));
    if (finding->allowed) {
        value_set(arena, value, "allowed", value_new_boolean(arena, true));
    }
    return value;
}

Finding *finding_from_value(Findings *findings, const Value *value) {
    Arena *arena = findings->arena;
    value = value_detach(arena, value);
    Finding *finding = add(findings, text_string(arena, value_text_at(value, "rule")), SEVERITY_NOTE,
                           value_text_at(value, "message"));
    for (size_t index = 0; index < COUNT_OF(severity_names); index++) {
        if (text_is(value_text_at(value, "severity"), severity_names[index])) {
            finding->severity = (Severity)index;
        }
    }
    finding->fix = value_text_at(value, "fix");
    finding->object = object_id_from_value(value_at(value, "object"));
    finding->api_version = value_text_at(value, "object.apiVersion");
    finding->field = value_text_at(value, "field");
    finding->location = location_from_value(arena, value_at(value, "source"));
    finding->related = location_from_value(arena, value_at(value, "related"));
    finding->evidence = value_texts(arena, value_at(value, "evidence"));
    finding->allowed = value_true_at(value, "allowed");
    const Value *chain = value_at(value, "chain");
    for (size_t index = 0; index < value_length(chain); index++) {
        VECTOR_PUSH(arena, &finding->chain, object_id_from_value(value_item(chain, index)));
    }
    return finding;
}

Value *findings_to_value(Arena *arena, const Findings *findings) {
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < findings->count; index++) {
        value_push(arena, list, finding_to_value(arena, findings->items[index]));
    }
    return list;
}

int finding_compare_severity(const void *left, const void *right) {
    return (int)(*(Finding *const *)right)->severity - (int)(*(Finding *const *)left)->severity;
}
