// YAML, JSON and TOML, as Sprig and Helm write and read them.
#include "template/call.h"

#include "template/functions/toml.h"
#include "template/marshal.h"
#include "value/yaml.h"
#include "value/yaml_write.h"

enum {
    MUST = 1, // fails where the plain form gives an empty string or a complaint
    PRETTY = 2,
    RAW = 4,
    LIST = 8,
    YAML = 16
};

// What a byte of text may become in a tree.
enum {
    TREE_BYTES = 24
};

static Value *refuse_number(TemplateCall *call) {
    return call_variant(call) & MUST
               ? template_fail(call, "%s cannot write NaN or infinity", call->function->name)
               : call_string(call, TEXT(""));
}

static Value *run_to_json(TemplateCall *call) {
    SCRATCH(scratch);
    Marshalling marshalling = {call->set, scratch, .sort_keys = true};
    const Value *plain = marshal(&marshalling, call->arguments[0]);
    if (call->set->failed || marshalling.unsupported) {
        return refuse_number(call);
    }
    int variant = call_variant(call);
    json_write(call_output(call), plain,
               (JsonStyle){.indent = variant & PRETTY ? 2 : 0, .escape_html = !(variant & RAW)});
    return call_finish(call);
}

static Value *run_to_yaml(TemplateCall *call) {
    Marshalling marshalling = {call->set, call->arena};
    const Value *plain = marshal(&marshalling, call->arguments[0]);
    bool pretty = call_variant(call) & PRETTY;
    if (call->set->failed || (marshalling.unsupported && !pretty)) {
        return refuse_number(call);
    }
    (pretty ? yaml_write_pretty : yaml_write)(call_output(call), plain);
    call_output(call)->length--;
    return call_finish(call);
}

static Value *run_to_toml(TemplateCall *call) {
    SCRATCH(scratch);
    const Value *plain = marshal(&(Marshalling){call->set, scratch, .sort_keys = true}, call->arguments[0]);
    const char *problem =
        call->set->failed ? NULL : toml_write(call_output(call), plain, TEMPLATE_LIMIT_TEXT_BYTES);
    if (problem) {
        call_take(call);
        return call_variant(call) & MUST ? template_fail(call, "%s", problem)
                                         : call_string(call, text_of(problem));
    }
    return call_finish(call);
}

// Go reads every number into a float64. The nodes are not in any file of the user's.
static void adopt(Value *value) {
    if (value->kind == VALUE_INTEGER) {
        value->kind = VALUE_FLOAT;
        value->number = (double)value->integer;
    }
    value_place(value, (Location){0});
    for (size_t index = 0; index < child_count(value); index++) {
        adopt(child_at(value, index));
    }
}

static Value *parse(TemplateCall *call, Error *error) {
    Text text = call_text(call, 0);
    if (!template_afford(call, text.length, TREE_BYTES)) {
        error_set(error, "too large");
        return NULL;
    }
    Value *value = call_variant(call) & YAML
                       ? yaml_parse_first(call->arena, source_file_new(call->arena, TEXT(""), text), error)
                       : json_parse(call->arena, text, error);
    if (value) {
        adopt(value);
    }
    return value;
}

static Value *run_from_any_json(TemplateCall *call) {
    Error error;
    Value *value = parse(call, &error);
    if (!value && call_variant(call) & MUST) {
        return template_fail(call, "%s cannot read its argument: %s", call->function->name, error.message);
    }
    return value ? value : template_nil();
}

// Helm's readers do not fail: they give {"Error": "..."} or ["..."].
static Value *complaint(TemplateCall *call, Text message) {
    if (call_variant(call) & LIST) {
        Value *list = value_new_list(call->arena);
        call_push_string(call, list, message);
        return list;
    }
    Value *map = value_new_map(call->arena);
    value_set_text(call->arena, map, "Error", message);
    return map;
}

// In Go's words, because charts print it and search it.
static Text wrong_kind(TemplateCall *call, const Value *value) {
    static const char *const kinds[] = {[VALUE_BOOLEAN] = "bool",
                                        [VALUE_FLOAT] = "number",
                                        [VALUE_STRING] = "string",
                                        [VALUE_LIST] = "array",
                                        [VALUE_MAP] = "object"};
    return text_format(call->arena, "%sjson: cannot unmarshal %s into Go value of type %sinterface {}",
                       call_variant(call) & YAML ? "error unmarshaling JSON: while decoding JSON: " : "",
                       kinds[value->kind], call_variant(call) & LIST ? "[]" : "map[string]");
}

// Likewise. Go counts the lines of a fault in the grammar from 0, and does not name the first line.
static Text yaml_fault(TemplateCall *call, const Error *error) {
    Text problem = text_without_prefix(text_of(error->message), TEXT("invalid YAML: "));
    problem = text_slice(problem, 0, text_find(problem, TEXT(" while ")));
    uint32_t line = error->location.line;
    Buffer message = {.arena = call->arena};
    buffer_add(&message, TEXT("error converting YAML to JSON: yaml: "));
    if (line > 1) {
        buffer_format(&message, "line %u: ", line - text_starts_with(problem, TEXT("did not find expected")));
    }
    buffer_add(&message, problem);
    return buffer_text(&message);
}

static Value *run_from_text(TemplateCall *call) {
    bool is_yaml = call_variant(call) & YAML;
    ValueKind wanted = call_variant(call) & LIST ? VALUE_LIST : VALUE_MAP;
    Error error;
    Value *value = parse(call, &error);
    if (!value) {
        return complaint(call,
                         is_yaml ? yaml_fault(call, &error) : text_copy(call->arena, text_of(error.message)));
    }
    if (value->kind == VALUE_NULL) {
        *value = (Value){(uint8_t)wanted, is_yaml ? FLAVOR_PLAIN : FLAVOR_NIL};
    }
    return value->kind == wanted ? value : complaint(call, wrong_kind(call, value));
}

static Value *run_from_toml(TemplateCall *call) {
    if (!template_afford(call, call_text(call, 0).length, (size_t)TREE_BYTES * 4)) {
        return NULL;
    }
    Error error;
    Value *value = toml_parse(call->arena, call_text(call, 0), &error);
    return value ? value : complaint(call, text_format(call->arena, "toml: %s", error.message));
}

const TemplateFunction sprig_json[] = {
    {"toJson", "v", run_to_json},
    {"mustToJson", "v", run_to_json, MUST},
    {"toPrettyJson", "v", run_to_json, PRETTY},
    {"mustToPrettyJson", "v", run_to_json, PRETTY | MUST},
    {"toRawJson", "v", run_to_json, RAW | MUST},
    {"mustToRawJson", "v", run_to_json, RAW | MUST},
    {"fromJson", "s", run_from_any_json},
    {"mustFromJson", "s", run_from_any_json, MUST},
    {0},
};

const TemplateFunction helm_formats[] = {
    {"toYaml", "v", run_to_yaml},
    {"mustToYaml", "v", run_to_yaml, MUST},
    {"toYamlPretty", "v", run_to_yaml, PRETTY},
    {"toToml", "v", run_to_toml},
    {"mustToToml", "v", run_to_toml, MUST},
    {"fromYaml", "s", run_from_text, YAML},
    {"fromYamlArray", "s", run_from_text, YAML | LIST},
    {"fromJson", "s", run_from_text},
    {"fromJsonArray", "s", run_from_text, LIST},
    {"fromToml", "s", run_from_toml},
    {0},
};
