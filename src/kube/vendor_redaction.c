#include "kube/vendor_redaction.h"

#include "base/regex.h"
#include "kube/redact.h"
#include "value/path.h"

#include <fnmatch.h>

typedef struct Removal {
    Values files;          // patterns; none means every file
    const Regex *selector; // of the line before; may be NULL
    const Regex *pattern;  // NULL for a path
    Text path;
} Removal;

struct VendorRedaction {
    VECTOR(Removal) removals;
};

static bool add_pattern(Arena *arena, VendorRedaction *redaction, Values files, Text selector, Text pattern,
                        Error *error) {
    Removal removal = {files, selector.length ? regex_compile(arena, selector, error) : NULL,
                       regex_compile(arena, pattern, error)};
    if (pattern.length) {
        VECTOR_PUSH(arena, &redaction->removals, removal);
    }
    return removal.pattern && (removal.selector || !selector.length);
}

static bool add_redactor(Arena *arena, VendorRedaction *redaction, const Value *redactor, Error *error) {
    Values files = value_select(arena, redactor, "fileSelector.files[*]");
    if (value_at(redactor, "fileSelector.file")) {
        VECTOR_PUSH(arena, &files, value_at(redactor, "fileSelector.file"));
    }
    Texts paths = value_texts(arena, value_at(redactor, "removals.yamlPath"));
    for (size_t index = 0; index < paths.count; index++) {
        VECTOR_PUSH(arena, &redaction->removals, (Removal){files, .path = paths.items[index]});
    }
    bool valid = true;
    Texts literals = value_texts(arena, value_at(redactor, "removals.values"));
    for (size_t index = 0; index < literals.count; index++) {
        // Each line on its own, and also as JSON spells it.
        for (Text line; valid && text_next(&literals.items[index], '\n', &line);) {
            Text quoted = json_text(arena, value_new_string(arena, line));
            valid = add_pattern(arena, redaction, files, TEXT(""), regex_quote(arena, line), error) &&
                    (quoted.length == line.length + 2 ||
                     add_pattern(arena, redaction, files, TEXT(""),
                                 regex_quote(arena, text_slice(quoted, 1, quoted.length - 1)), error));
        }
    }
    Values patterns = value_select(arena, redactor, "removals.regex[*]");
    for (size_t index = 0; valid && index < patterns.count; index++) {
        const Value *entry = patterns.items[index];
        valid = add_pattern(arena, redaction, files, value_text_at(entry, "selector"),
                            text_or(value_text_at(entry, "redactor"), value_text(entry)), error);
    }
    return valid ||
           error_wrap(error, "the release's Redactor \"%.*s\"", TEXT_ARG(value_text_at(redactor, "name")));
}

VendorRedaction *vendor_redaction_new(Arena *arena, const Values *documents, Error *error) {
    VendorRedaction *redaction = ARENA_NEW(arena, VendorRedaction);
    for (size_t document = 0; document < documents->count; document++) {
        Values redactors = value_select(arena, documents->items[document], "spec.redactors[*]");
        for (size_t index = 0; index < redactors.count; index++) {
            if (!add_redactor(arena, redaction, redactors.items[index], error)) {
                return NULL;
            }
        }
    }
    return redaction;
}

// troubleshoot.sh files a log under its collector's name too, so a pattern may mean any log.
static bool applies(const Removal *removal, Text path) {
    SCRATCH(scratch);
    bool found = !removal->files.count || text_ends_with(path, TEXT(".log"));
    for (size_t index = 0; !found && index < removal->files.count; index++) {
        found = fnmatch(text_string(scratch, value_text(removal->files.items[index])),
                        text_string(scratch, path), 0) == 0;
    }
    return found;
}

// Hides the group called `mask` and takes out the one called `drop`. With neither, all of the match is
// hidden.
static Text hide_matches(Arena *arena, const Regex *pattern, Text line) {
    size_t count = regex_group_count(pattern) + 1;
    size_t mask = regex_group_named(pattern, TEXT("mask"));
    size_t drop = regex_group_named(pattern, TEXT("drop"));
    Text *groups = arena_allocate(arena, count, sizeof(Text));
    Buffer hidden = {.arena = arena};
    size_t copied = 0;
    for (size_t start = 0; start < line.length && regex_find(pattern, line, start, groups, count);) {
        for (size_t index = mask || drop; index < (mask || drop ? count : 1); index++) {
            if ((index == mask || index == drop) && groups[index].length &&
                groups[index].data >= line.data + copied) {
                buffer_add(&hidden, text_slice(line, copied, (size_t)(groups[index].data - line.data)));
                buffer_add_string(&hidden, index == mask ? REDACTED : "");
                copied = (size_t)(groups[index].data - line.data) + groups[index].length;
            }
        }
        start = (size_t)(groups[0].data - line.data) + (groups[0].length ? groups[0].length : 1);
    }
    buffer_add(&hidden, text_from(line, copied));
    return buffer_text(&hidden);
}

// Where a pattern has eaten a quote or a comma, the whole value is hidden instead.
static Text keep_json(Arena *arena, Text line, Text hidden) {
    Text comma = text_ends_with(line, TEXT(",")) ? TEXT(",") : TEXT("");
    Text bare = text_without_suffix(line, comma);
    size_t colon = text_find(line, TEXT("\": "));
    bool is_member = colon != TEXT_NOT_FOUND && line.data[colon - 1] != '\\';
    if (!bare.length || strchr("{}[]", bare.data[bare.length - 1])) {
        return line;
    }
    Error ignored;
    Text alone =
        text_format(arena, is_member ? "{%.*s}" : "[%.*s]", TEXT_ARG(text_without_suffix(hidden, comma)));
    if (text_ends_with(hidden, comma) && text_trim(hidden).length > comma.length &&
        json_parse(arena, alone, &ignored)) {
        return hidden;
    }
    return text_format(arena, "%.*s\"" REDACTED "\"%.*s",
                       TEXT_ARG(text_slice(line, 0, is_member ? colon + 3 : 0)), TEXT_ARG(comma));
}

static Text hide_in_lines(Arena *arena, const Removal *removal, Text content, bool is_json) {
    Buffer result = {.arena = arena};
    Text rest = content;
    size_t copied = 0;
    bool selected = !removal->selector;
    for (Text line; text_next(&rest, '\n', &line);) {
        if (selected && regex_matches(removal->pattern, line)) {
            SCRATCH(scratch);
            Text hidden = hide_matches(scratch, removal->pattern, line);
            buffer_add(&result, text_slice(content, copied, (size_t)(line.data - content.data)));
            buffer_add(&result, is_json ? keep_json(scratch, line, hidden) : hidden);
            copied = (size_t)(line.data - content.data) + line.length;
        }
        selected = !removal->selector || regex_matches(removal->selector, line);
    }
    if (!copied) {
        return content;
    }
    buffer_add(&result, text_from(content, copied));
    return buffer_text(&result);
}

// A path such as items.*.spec.token or items.0.name. Says whether it led anywhere.
static bool hide_at_path(Value *value, Text path) {
    Text step;
    if (!text_next(&path, '.', &step)) {
        *value = (Value){VALUE_STRING, .text = TEXT(REDACTED)};
        return true;
    }
    int64_t position = -1;
    bool every = text_is(step, "*");
    bool found = false;
    text_to_integer(step, &position);
    for (size_t index = 0; index < value_length(value); index++) {
        found |= (every || (int64_t)index == position) && hide_at_path(value->items[index], path);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        found |= (every || text_equal(value->members[index].key, step)) &&
                 hide_at_path(value->members[index].value, path);
    }
    return found;
}

static Text hide_in_tree(Arena *arena, Text path, Text content) {
    SCRATCH(scratch);
    Error ignored;
    Value *tree = json_parse(scratch, content, &ignored);
    if (!tree || !path.length || !hide_at_path(tree, path)) {
        return content;
    }
    Buffer result = {.arena = arena};
    json_write(&result, tree, (JsonStyle){.indent = 2});
    buffer_add_byte(&result, '\n');
    return buffer_text(&result);
}

Text vendor_redact(Arena *arena, const VendorRedaction *redaction, Text path, Text content) {
    for (size_t index = 0; index < redaction->removals.count; index++) {
        const Removal *removal = &redaction->removals.items[index];
        if (applies(removal, path)) {
            content = removal->pattern
                          ? hide_in_lines(arena, removal, content, text_ends_with(path, TEXT(".json")))
                          : hide_in_tree(arena, removal->path, content);
        }
    }
    return content;
}
