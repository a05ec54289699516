// Reads the documents that define a platform.
#include "source/platform/assembly.h"

#include "base/file.h"
#include "kube/redact.h"
#include "source/helm/coalesce.h"
#include "source/helm/download.h"
#include "source/helm/leaves.h"
#include "source/helm/schema/schema.h"
#include "source/helm/values.h"
#include "source/platform/spellings.h"
#include "value/path.h"

static const char SCHEMA[] = {
#include <refit_schema.inc>
};

static bool conforms(Assembly *assembly, const Value *document) {
    Arena *arena = assembly->arena;
    const SourceFile *file =
        source_file_new(arena, TEXT("refit.schema.json"), (Text){SCHEMA, sizeof(SCHEMA)});
    JsonSchema *schema = json_schema_load(arena, file, assembly->error);
    Violations violations = {0};
    if (!schema || !json_schema_validate(schema, document, &violations, assembly->error)) {
        assembly_take_error(assembly);
        return false;
    }
    for (size_t index = 0; index < violations.count; index++) {
        const Violation *violation = &violations.items[index];
        const Value *node = violation->value ? violation->value : value_nearest(document, violation->path);
        Finding *finding = assembly_fault(assembly, "schema", node, "%.*s %.*s", TEXT_ARG(violation->path),
                                          TEXT_ARG(violation->message));
        finding->field = violation->path;
        if (value_at(violation->rule, "$ref")) {
            finding_set_fix(finding, "use lower-case letters, digits and dashes");
        }
    }
    return !violations.count;
}

Text definition_beside(Arena *arena, Text folder, Text path) {
    return text_is(folder, ".") && !text_is(path, "-")
               ? path
               : path_join(arena, folder, text_without_prefix(path, TEXT("./")));
}

static void anchor(Arena *arena, Value *component, const char *key, Text folder) {
    Value *path = value_at(component, key);
    if (path) {
        path->text = definition_beside(arena, folder, path->text);
    }
}

// The platform's own values travel with it, and a secret among them would too.
static void warn_of_secrets(Assembly *assembly, Text component, const Value *values) {
    SCRATCH(scratch);
    Redactor *redactor = redactor_new(scratch);
    redactor_add_settings(redactor, values);
    Leaves leaves = leaves_of(scratch, values);
    for (size_t index = 0; index < leaves.count; index++) {
        const Leaf *leaf = &leaves.items[index];
        if (!value_equal(leaf->value, redact_value(scratch, redactor, leaf->value))) {
            Finding *finding =
                findings_add(assembly->findings, "required-setting", SEVERITY_WARNING,
                             "%.*s of %.*s looks like a secret, and is packed with the platform",
                             TEXT_ARG(leaf->path), TEXT_ARG(component));
            finding->location = value_location(leaf->value);
            finding_set_fix(finding, "list it under requires, and move it to the site's file");
        }
    }
}

static Value *read_values(Assembly *assembly, const Value *entry, Text folder, bool of_site) {
    Arena *arena = assembly->arena;
    Text path = definition_beside(arena, folder, entry->text);
    SourceFile *file = source_file_new(arena, path, TEXT(""));
    file->sensitive = true;
    if (download_is_url(entry->text)) {
        error_set_at(assembly->error, value_location(entry),
                     "values from a server could change by themselves: save them to a file");
        return NULL;
    }
    if (!file_read(arena, path, &file->content, assembly->error)) {
        assembly->error->location = value_location(entry);
        return NULL;
    }
    if (of_site) {
        cargo_withhold(assembly->request->cargo, path);
    } else {
        cargo_add_file(assembly->request->cargo, path, file->content);
    }
    return values_parse(arena, file, assembly->findings, assembly->error);
}

static void merge_values(Assembly *assembly, Member component, Text folder, bool of_site) {
    Arena *arena = assembly->arena;
    const Value *entries = value_at(component.value, "values");
    Value *merged = value_new_map(arena);
    for (size_t index = 0; index < value_length(entries); index++) {
        const Value *entry = entries->items[index];
        const Value *more =
            value_is(entry, VALUE_MAP) ? entry : read_values(assembly, entry, folder, of_site);
        if (!more) {
            assembly_take_error(assembly);
        }
        merged = coalesce_overlay(arena, merged, more);
    }
    if (entries) {
        value_place(merged, value_location(entries));
        value_set(arena, component.value, "values", merged);
    }
    if (!of_site && cargo_is_packing(assembly->request->cargo)) {
        warn_of_secrets(assembly, component.key, merged);
    }
}

bool definition_prepare(Assembly *assembly, Value *document, Text folder, bool of_site) {
    Arena *arena = assembly->arena;
    spellings_unify(arena, document);
    if (!conforms(assembly, document)) {
        return false;
    }
    const Value *components = value_at(document, "components");
    for (size_t index = 0; index < value_member_count(components); index++) {
        Value *component = components->members[index].value;
        merge_values(assembly, components->members[index], folder, of_site);
        anchor(arena, component, "configValues", folder);
        anchor(arena, component, "license", folder);
        cargo_withhold(assembly->request->cargo, value_text_at(component, "configValues"));
        cargo_withhold(assembly->request->cargo, value_text_at(component, "license"));
        // Only the file system tells a path from REPO/CHART, so pins.c joins the two.
        if (value_at(component, "source")) {
            value_set_text(arena, component, "folder", folder);
        }
    }
    return true;
}

static bool has_inline_values(const Value *document) {
    SCRATCH(scratch);
    return value_select(scratch, document, "components.*.values.*").count ||
           value_select(scratch, document, "components.*.values[*].*").count ||
           value_select(scratch, document, "components[*].values").count;
}

bool definition_read(Assembly *assembly) {
    Arena *arena = assembly->arena;
    SourceFile *file = source_file_new(arena, assembly->file, TEXT(""));
    if (!file_read(arena, file->path, &file->content, assembly->error)) {
        return false;
    }
    cargo_add_file(assembly->request->cargo, file->path, file->content);
    file->sensitive = text_contains(file->content, TEXT("values"));
    const Value *parsed = values_parse(arena, file, assembly->findings, assembly->error);
    if (!parsed) {
        return assembly_take_error(assembly);
    }
    file->sensitive = has_inline_values(parsed);
    Value *document = value_copy(arena, parsed);
    value_place(document, (Location){file, 1});
    if (definition_prepare(assembly, document, path_folder(file->path), false) &&
        !value_member_count(value_at(document, "components"))) {
        finding_set_fix(assembly_fault(assembly, "schema", document, "the platform has no components"),
                        "list them under components, each with its source");
    }
    assembly->written = document;
    assembly->definition = document;
    Release *head = assembly->head;
    value_place(head->config, value_location(document));
    head->name = text_or(head->name, text_or(value_text_at(document, "name"), TEXT("platform")));
    return true;
}
