#include "source/platform/helmfile_read.h"

#include "base/file.h"
#include "source/helm/coalesce.h"
#include "source/platform/spellings.h"
#include "value/yaml.h"

#define MARK "__template__"
#define NAME_MARK MARK "name__"
#define NAMESPACE_MARK MARK "namespace__"

void helmfile_omit(Arena *arena, Conversion *conversion, Location location, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Omission omission = {location, text_format_list(arena, format, arguments)};
    va_end(arguments);
    VECTOR_PUSH(arena, &conversion->omissions, omission);
}

Text helmfile_field(const Importer *importer, const Value *map, const char *key) {
    return value_text(spelled_as_text(importer->arena, value_at(map, key)));
}

// An action may quote another, which helmfile then runs for each release.
static size_t action_length(Text text) {
    Text ending =
        text_starts_with(text_trim(text_from(text, strlen("{{"))), TEXT("`")) ? TEXT("`") : TEXT("");
    size_t start = ending.length ? text_find(text, ending) + 1 : 0;
    size_t quoted = text_find(text_from(text, start), ending);
    start += ending.length && quoted != TEXT_NOT_FOUND ? quoted : 0;
    size_t end = text_find(text_from(text, start), TEXT("}}"));
    return end == TEXT_NOT_FOUND ? text.length : start + end + strlen("}}");
}

static const char *mark_of(Text action) {
    SCRATCH(scratch);
    Buffer bare = {.arena = scratch};
    for (size_t index = 0; index < action.length; index++) {
        if (!strchr("{}` -", action.data[index])) {
            buffer_add_byte(&bare, action.data[index]);
        }
    }
    if (text_is(buffer_text(&bare), ".Release.Name")) {
        return NAME_MARK;
    }
    return text_is(buffer_text(&bare), ".Release.Namespace") ? NAMESPACE_MARK : MARK;
}

static Text with_marks(Arena *arena, Text rest) {
    Buffer marked = {.arena = arena};
    for (size_t start; (start = text_find(rest, TEXT("{{"))) != TEXT_NOT_FOUND;) {
        buffer_add(&marked, text_slice(rest, 0, start));
        Text action = text_slice(rest, start, start + action_length(text_from(rest, start)));
        buffer_add_string(&marked, mark_of(action));
        for (size_t index = 0; index < action.length; index++) {
            buffer_add_repeated(&marked, '\n', action.data[index] == '\n');
        }
        rest = text_from(rest, start + action.length);
    }
    buffer_add(&marked, rest);
    return buffer_text(&marked);
}

// A line of nothing but actions is a condition, a loop or text that comes from elsewhere.
static void drop_control_lines(Arena *arena, SourceFile *file, Conversion *conversion) {
    Buffer kept = {.arena = arena};
    Text rest = with_marks(arena, file->content);
    uint32_t number = 0;
    for (Text line; text_next(&rest, '\n', &line);) {
        number++;
        if (helmfile_text_is_templated(line) &&
            !text_trim(text_replace(arena, line, TEXT(MARK), TEXT(""))).length) {
            helmfile_omit(arena, conversion, (Location){file, number},
                          "this template is not run: the lines around it were taken as they stand");
            line.length = 0;
        }
        buffer_add(&kept, line);
        buffer_add_byte(&kept, '\n');
    }
    file->content = buffer_text(&kept);
}

static Value *merge(Arena *arena, const Value *earlier, const Value *document) {
    Value *merged = coalesce_overlay(arena, earlier, document);
    for (size_t index = 0; index < value_member_count(document); index++) {
        Member member = document->members[index];
        const Value *list = value_get(earlier, member.key);
        if (value_length(list)) {
            Value *joined = value_copy_shallow(arena, list);
            for (size_t item = 0; item < value_length(member.value); item++) {
                value_push(arena, joined, member.value->items[item]);
            }
            value_put(arena, merged, member.key, joined);
        }
    }
    return merged;
}

static Value *read_documents(Arena *arena, Text path, Conversion *conversion, Error *error) {
    SourceFile *file = source_file_new(arena, path, TEXT(""));
    file->sensitive = true;
    Values documents = {0};
    if (!file_read(arena, path, &file->content, error)) {
        return NULL;
    }
    if (text_contains(file->content, TEXT("{{"))) {
        drop_control_lines(arena, file, conversion);
    }
    if (!yaml_parse_file(arena, file, &documents, NULL, error)) {
        if (helmfile_text_is_templated(file->content)) {
            error_wrap(error, "its templates hide its structure, so import what `helmfile build` prints");
        }
        return NULL;
    }
    Value *merged = value_new_map(arena);
    for (size_t index = 0; index < documents.count; index++) {
        merged = merge(arena, merged, documents.items[index]);
    }
    return merged;
}

Value *helmfile_read(Arena *arena, Text path, Conversion *conversion, Error *error) {
    const Value *own = read_documents(arena, path, conversion, error);
    const Value *bases = value_at(own, "bases");
    Value *merged = value_new_map(arena);
    for (size_t index = 0; index < value_length(bases); index++) {
        Text name = path_join(arena, path_folder(path), value_text(bases->items[index]));
        Error ignored; // it is listed
        const Value *base = read_documents(arena, name, conversion, &ignored);
        if (!base || value_at(base, "bases")) {
            helmfile_omit(arena, conversion, value_location(bases->items[index]),
                          "a base that cannot be read, or its own bases");
        }
        merged = merge(arena, merged, base);
    }
    return own ? merge(arena, merged, own) : NULL;
}

void helmfile_fill_in(Arena *arena, Value *value, Text name, Text namespace) {
    if (helmfile_text_is_templated(value_text(value))) {
        value->text = text_replace(arena, value->text, TEXT(NAME_MARK), name);
        value->text = namespace.length ? text_replace(arena, value->text, TEXT(NAMESPACE_MARK), namespace)
                                       : value->text;
    }
    for (size_t index = 0; index < value_length(value); index++) {
        helmfile_fill_in(arena, value->items[index], name, namespace);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        helmfile_fill_in(arena, value->members[index].value, name, namespace);
    }
}

bool helmfile_text_is_templated(Text text) {
    return text_contains(text, TEXT(MARK));
}

bool helmfile_is_templated(const Value *value) {
    bool templated = helmfile_text_is_templated(value_text(value));
    for (size_t index = 0; index < value_length(value); index++) {
        templated = templated || helmfile_is_templated(value->items[index]);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        Member member = value->members[index];
        templated =
            templated || helmfile_text_is_templated(member.key) || helmfile_is_templated(member.value);
    }
    return templated;
}
