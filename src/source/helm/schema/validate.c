// Walks a schema and a value together, and has the keywords that combine or refer to schemas.
#include "source/helm/schema/internal.h"

#include "base/limits.h"
#include "value/path.h"

enum {
    MOST_STEPS = 10 * 1000 * 1000,
    MOST_DEPTH = 8 * LIMIT_NESTING,
    MOST_VIOLATIONS = 1000,
};

static void add_path(Buffer *path, const Visit *visit) {
    if (visit->outer) {
        add_path(path, visit->outer);
    }
    if (visit->item) {
        buffer_format(path, "[%zu]", visit->item - 1);
    } else if (visit->key.length) {
        path_add_key(path, visit->key);
    }
}

bool visit_fail(const Visit *visit, const Value *rule, Text key, const char *format, ...) {
    Validation *validation = visit->validation;
    if (visit->quiet || validation->violations->count >= MOST_VIOLATIONS) {
        return false;
    }
    Arena *arena = validation->schema->arena;
    Buffer path = {.arena = arena};
    add_path(&path, visit);
    if (key.length) {
        path_add_key(&path, key);
    }
    Violation violation = {buffer_text(&path),
                           .value = key.length ? value_get(visit->value, key) : visit->value, .rule = rule};
    va_list arguments;
    va_start(arguments, format);
    violation.message = text_format_list(arena, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(arena, validation->violations, violation);
    return false;
}

static size_t child_count(const Value *value) {
    return value_length(value) + value_member_count(value);
}

static bool run_keywords(Visit *visit) {
    const Value *schema = visit->schema;
    Draft draft = visit->resource->draft;
    // Until 2019, a reference silences the keywords beside it.
    const Value *alone = draft < DRAFT_2019 ? value_at(schema, "$ref") : NULL;
    bool valid = true;
    for (size_t index = 0; index < schema->count && (valid || !visit->quiet); index++) {
        Member member = schema->members[index];
        visit->keyword = !alone || member.value == alone ? keyword_find(member.key, draft) : NULL;
        if (visit->keyword && visit->keyword->check) {
            valid = visit->keyword->check(visit, member.value) && valid;
        }
    }
    return valid && (draft < DRAFT_2019 || check_unevaluated(visit));
}

// If the value is valid, adds what was evaluated to `seen`, which may be NULL.
static bool run(Visit *visit, bool *seen) {
    Validation *validation = visit->validation;
    if (++validation->steps > MOST_STEPS || visit->depth > MOST_DEPTH) {
        validation->steps = MOST_STEPS + 1;
        return false;
    }
    if (!value_is(visit->schema, VALUE_MAP)) {
        return !visit->schema || visit->schema->boolean ||
               visit_fail(visit, visit->schema, TEXT(""), "is not allowed");
    }
    const Resource *own = table_get(&validation->schema->resources_by_root, node_key(&visit->schema));
    visit->resource = own ? own : visit->resource;
    if (!seen && !value_at(visit->schema, "unevaluatedProperties") &&
        !value_at(visit->schema, "unevaluatedItems")) {
        return run_keywords(visit);
    }
    SCRATCH(scratch);
    bool *evaluated = arena_allocate(scratch, child_count(visit->value) + 1, sizeof(bool));
    visit->seen = evaluated;
    bool valid = run_keywords(visit);
    for (size_t index = 0; valid && seen && index < child_count(visit->value); index++) {
        seen[index] = seen[index] || evaluated[index];
    }
    return valid;
}

static Visit below(const Visit *visit, const Value *schema, const Value *value, bool quiet) {
    return (Visit){visit->validation,
                   visit,
                   visit->depth + 1,
                   visit->resource,
                   schema,
                   value,
                   .quiet = quiet || visit->quiet};
}

bool visit_same(Visit *visit, Target target, bool quiet) {
    Visit inner = below(visit, target.schema, visit->value, quiet);
    inner.resource = target.resource ? target.resource : visit->resource;
    return run(&inner, visit->seen);
}

bool visit_child(Visit *visit, const Value *schema, size_t index, bool quiet) {
    const Value *value = visit->value;
    bool is_map = value->kind == VALUE_MAP;
    Visit inner = below(visit, schema, is_map ? value->members[index].value : value->items[index], quiet);
    inner.key = is_map ? value->members[index].key : (Text){0};
    inner.item = is_map ? 0 : index + 1;
    return run(&inner, NULL);
}

bool visit_name(Visit *visit, const Value *schema, size_t index) {
    Value name = {.kind = VALUE_STRING, .text = visit->value->members[index].key};
    Visit inner = below(visit, schema, &name, true);
    return run(&inner, NULL);
}

static Target target_of(const Visit *visit, const Value *reference) {
    const Target *target = table_get(&visit->validation->schema->targets, node_key(&reference));
    return target ? *target : (Target){0};
}

static bool check_reference(Visit *visit, const Value *reference) {
    return visit_same(visit, target_of(visit, reference), false);
}

// Where the target is marked as one that can be overridden, the outermost schema with that mark stands for
// it.
static bool check_dynamic_reference(Visit *visit, const Value *reference) {
    Target target = target_of(visit, reference);
    Text anchor = value_text_at(target.schema, "$dynamicAnchor");
    bool is_dynamic =
        anchor.length &&
        text_equal(text_from(reference->text, text_find(reference->text, TEXT("#")) + 1), anchor);
    bool is_recursive = value_true_at(target.schema, "$recursiveAnchor");
    for (const Visit *outer = visit; outer; outer = outer->outer) {
        const Value *other = is_dynamic ? table_get(&outer->resource->dynamic_anchors, anchor) : NULL;
        if (is_recursive && value_true_at(outer->resource->root, "$recursiveAnchor")) {
            other = outer->resource->root;
        }
        if (other) {
            target = (Target){other, (Resource *)outer->resource};
        }
    }
    return visit_same(visit, target, false);
}

static bool check_all(Visit *visit, const Value *schemas) {
    bool valid = true;
    for (size_t index = 0; index < schemas->count; index++) {
        valid = visit_same(visit, (Target){schemas->items[index]}, false) && valid;
    }
    return valid;
}

// The variant says that no more than one may match.
static bool check_alternatives(Visit *visit, const Value *schemas) {
    bool exclusive = visit->keyword->variant;
    size_t matches = 0;
    for (size_t index = 0; index < schemas->count && (!matches || exclusive || visit->seen); index++) {
        matches += visit_same(visit, (Target){schemas->items[index]}, true);
    }
    if (exclusive && matches > 1) {
        return visit_fail(visit, schemas, TEXT(""), "must have just one of the forms that the schema allows");
    }
    return matches || visit_fail(visit, schemas, TEXT(""), "has none of the forms that the schema allows");
}

static bool check_not(Visit *visit, const Value *schema) {
    Visit inner = below(visit, schema, visit->value, true);
    return !run(&inner, NULL) || visit_fail(visit, schema, TEXT(""), "has a form that the schema forbids");
}

static bool check_condition(Visit *visit, const Value *condition) {
    bool holds = visit_same(visit, (Target){condition}, true);
    return visit_same(visit, (Target){value_at(visit->schema, holds ? "then" : "else")}, false);
}

static const Keyword general_keywords[] = {
    {"description", SHAPE_STRING},
    {"default", SHAPE_ANY},
    {"$ref", SHAPE_REFERENCE, check_reference},
    {"title", SHAPE_STRING},
    {"allOf", SHAPE_SCHEMA_LIST, check_all},
    {"anyOf", SHAPE_SCHEMA_LIST, check_alternatives, .variant = false},
    {"oneOf", SHAPE_SCHEMA_LIST, check_alternatives, .variant = true},
    {"not", SHAPE_SCHEMA, check_not},
    {"if", SHAPE_SCHEMA, check_condition, DRAFT_7},
    {"then", SHAPE_SCHEMA, NULL, DRAFT_7},
    {"else", SHAPE_SCHEMA, NULL, DRAFT_7},
    {"$recursiveRef", SHAPE_REFERENCE, check_dynamic_reference, DRAFT_2019},
    {"$dynamicRef", SHAPE_REFERENCE, check_dynamic_reference, DRAFT_2020},
    {"definitions", SHAPE_DEFINITIONS},
    {"$defs", SHAPE_DEFINITIONS, NULL, DRAFT_2019},
    {"$schema", SHAPE_STRING},
    {"$id", SHAPE_STRING, NULL, DRAFT_6},
    {"$comment", SHAPE_STRING, NULL, DRAFT_7},
    {"examples", SHAPE_LIST, NULL, DRAFT_6},
    {"readOnly", SHAPE_BOOLEAN, NULL, DRAFT_7},
    {"writeOnly", SHAPE_BOOLEAN, NULL, DRAFT_7},
    {"deprecated", SHAPE_BOOLEAN, NULL, DRAFT_2019},
    {0},
};

const Keyword *keyword_find(Text name, Draft draft) {
    static const Keyword *const tables[] = {scalar_keywords, general_keywords, container_keywords};
    for (size_t index = 0; name.length && index < COUNT_OF(tables); index++) {
        for (const Keyword *keyword = tables[index]; keyword->name; keyword++) {
            if (keyword->name[0] == name.data[0] && text_is(name, keyword->name) && draft >= keyword->first &&
                (!keyword->dropped || draft < keyword->dropped)) {
                return keyword;
            }
        }
    }
    return NULL;
}

bool json_schema_validate(JsonSchema *schema, const Value *value, Violations *violations, Error *error) {
    Validation validation = {schema, violations};
    Visit visit = {&validation, .resource = schema->top, .schema = schema->top->root, .value = value};
    run(&visit, NULL);
    return validation.steps <= MOST_STEPS ||
           error_set_at(error, value_location(schema->top->root),
                        "its references go round in a circle, or take more than %d steps", MOST_STEPS);
}
