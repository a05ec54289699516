// The methods of .Values and .Files.
#include "source/helm/types.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/regex.h"
#include "value/yaml_write.h"

static Value *values_as_map(TemplateCall *call) {
    return call->receiver;
}

static Value *values_yaml(TemplateCall *call) {
    const Value *plain = template_marshal(call, call->receiver);
    if (!plain) {
        return NULL;
    }
    Buffer yaml = {.arena = call->arena};
    yaml_write(&yaml, plain);
    return value_new_string(call->arena, buffer_text(&yaml));
}

// The variant says whether a table is wanted.
static Value *values_at_path(TemplateCall *call) {
    Text path = call->arguments[0]->text;
    Value *found = path.length ? value_at(call->receiver, text_string(call->arena, path)) : NULL;
    if (!found || value_is(found, VALUE_MAP) != (call->function->variant != 0)) {
        return template_fail(call, "%.*s is not a %s", TEXT_ARG(path),
                             call->function->variant ? "table" : "value");
    }
    return found;
}

const TemplateType helm_values_type = {
    .name = "common.Values",
    .methods = (const TemplateFunction[]){{"AsMap", "", values_as_map},
                                          {"YAML", "", values_yaml},
                                          {"Table", "s", values_at_path, true},
                                          {"PathValue", "s", values_at_path, false},
                                          {0}},
};

static Text named_file(const TemplateCall *call) {
    return value_text(value_get(call->receiver, call->arguments[0]->text));
}

static Value *files_get(TemplateCall *call) {
    return value_new_string(call->arena, named_file(call));
}

static Value *files_get_bytes(TemplateCall *call) {
    return template_new_bytes(call->arena, named_file(call));
}

static Value *files_lines(TemplateCall *call) {
    Text rest = named_file(call);
    Texts lines = {0};
    for (Text line; text_next(&rest, '\n', &line);) {
        VECTOR_PUSH(call->arena, &lines, line);
    }
    return template_new_strings(call->arena, &lines);
}

// Takes `[...]` off the front of the pattern. Without its end, the expression does not compile.
static void translate_class(Buffer *regex, Text *pattern) {
    Text members;
    bool closed = text_cut(text_from(*pattern, 1), TEXT("]"), &members, pattern);
    buffer_add_string(regex, text_starts_with(members, TEXT("!")) ? "[^" : "[");
    members = text_without_prefix(members, TEXT("!"));
    buffer_add(regex, text_replace(regex->arena, members, TEXT("^"), TEXT("\\^")));
    buffer_add_string(regex, closed ? "]" : "");
    *pattern = closed ? *pattern : (Text){0};
}

// The syntax of github.com/gobwas/glob: * and ? stay within a folder, ** does not, and {a,b} is either.
static Text glob_to_regex(Arena *arena, Text pattern) {
    Buffer regex = {.arena = arena};
    size_t braces = 0;
    buffer_add_string(&regex, "(?s)^");
    while (pattern.length) {
        char byte = pattern.data[0];
        size_t used = 1;
        if (byte == '[') {
            translate_class(&regex, &pattern);
            continue;
        }
        if (text_starts_with(pattern, TEXT("**"))) {
            buffer_add_string(&regex, ".*");
            used = 2;
        } else if (byte == '*' || byte == '?') {
            buffer_add_string(&regex, byte == '*' ? "[^/]*" : "[^/]");
        } else if (byte == '{') {
            buffer_add_string(&regex, "(?:");
            braces++;
        } else if (braces && (byte == ',' || byte == '}')) {
            buffer_add_byte(&regex, byte == ',' ? '|' : ')');
            braces -= byte == '}';
        } else {
            used += byte == '\\';
            buffer_add(&regex, regex_quote(arena, text_slice(pattern, used - 1, used)));
        }
        pattern = text_from(pattern, used);
    }
    buffer_add_repeated(&regex, ')', braces);
    buffer_add_byte(&regex, '$');
    return buffer_text(&regex);
}

// Helm lets a pattern that is not valid match every file.
static Value *files_glob(TemplateCall *call) {
    SCRATCH(scratch);
    Error ignored;
    const Regex *regex = regex_compile(scratch, glob_to_regex(scratch, call->arguments[0]->text), &ignored);
    Value *chosen = value_new_map(call->arena);
    chosen->flavor = FLAVOR_FILES;
    for (size_t index = 0; index < call->receiver->count; index++) {
        Member file = call->receiver->members[index];
        if (!regex || regex_matches(regex, file.key)) {
            value_put(call->arena, chosen, file.key, file.value);
        }
    }
    return chosen;
}

// The variant says whether the contents are encoded, as a Secret wants them.
static Value *files_as_data(TemplateCall *call) {
    Arena *arena = call->arena;
    Value *data = value_new_map(arena);
    for (size_t index = 0; index < call->receiver->count; index++) {
        Member file = call->receiver->members[index];
        Text content = value_text(file.value);
        value_put(arena, data, path_name(file.key),
                  value_new_string(arena, call->function->variant ? base64_encode(arena, content) : content));
    }
    Buffer yaml = {.arena = arena};
    yaml_write(&yaml, data);
    return value_new_string(arena, text_without_suffix(buffer_text(&yaml), TEXT("\n")));
}

const TemplateType helm_files_type = {
    .name = "engine.files",
    .methods = (const TemplateFunction[]){{"Get", "s", files_get},
                                          {"GetBytes", "s", files_get_bytes},
                                          {"Lines", "s", files_lines},
                                          {"Glob", "s", files_glob},
                                          {"AsConfig", "", files_as_data, false},
                                          {"AsSecrets", "", files_as_data, true},
                                          {0}},
    .element = FLAVOR_BYTES,
};
