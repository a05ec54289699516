#include "source/platform/assembly.h"

__attribute__((format(printf, 4, 0))) static Finding *
add_fault(Findings *findings, const char *rule, const Value *node, const char *format, va_list arguments) {
    Finding *finding = findings_add(findings, rule, SEVERITY_ERROR, "%s",
                                    text_format_list(findings->arena, format, arguments).data);
    finding->location = value_location(node);
    return finding;
}

Finding *assembly_fault(Assembly *assembly, const char *rule, const Value *node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Finding *finding = add_fault(assembly->findings, rule, node, format, arguments);
    va_end(arguments);
    assembly->head->incomplete = true;
    return finding;
}

Finding *component_fault(Component *component, const char *rule, const char *field, const char *format, ...) {
    const Value *node = value_at(component->fields, field);
    va_list arguments;
    va_start(arguments, format);
    Finding *finding =
        add_fault(&component->findings, rule, node ? node : component->fields, format, arguments);
    va_end(arguments);
    component->faulty = true;
    return finding;
}

bool assembly_take_error(Assembly *assembly) {
    const Error *error = assembly->error;
    if (error->location.file) {
        assembly_fault(assembly, "syntax", NULL, "%s", error->message)->location = error->location;
    }
    return error->location.file != NULL;
}

const char *assembly_hint(Arena *arena, const Value *map, Text word) {
    Texts keys = {0};
    for (size_t index = 0; index < value_member_count(map); index++) {
        VECTOR_PUSH(arena, &keys, map->members[index].key);
    }
    Text nearest = texts_nearest(&keys, word);
    return nearest.length ? text_format(arena, " (did you mean %.*s?)", TEXT_ARG(nearest)).data : "";
}
