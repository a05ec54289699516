#include "value/yaml_read.h"

#include "base/codec.h"
#include "base/limits.h"
#include "base/table.h"
#include "value/scalar.h"

#include <math.h>
#include <yaml.h>

// What a node would cost if its aliases were written out.
typedef struct Weight {
    size_t nodes;
    size_t bytes;
} Weight;

typedef struct Anchor {
    const Value *value;
    Weight weight;
    size_t height;
} Anchor;

typedef struct Reader {
    YamlPiece *piece;
    Builder builder;
    const SourceFile *file;
    yaml_parser_t parser;
    yaml_event_t event;
    Table anchors;
    Weight total;
    Weight aliased;
    size_t deepest;
    Error *error;
} Reader;

static Location place(const Reader *reader, yaml_mark_t mark) {
    return (Location){reader->file, reader->piece->lines_before + (uint32_t)mark.line + 1,
                      (uint32_t)mark.column + 1};
}

static Location here(const Reader *reader) {
    return place(reader, reader->event.start_mark);
}

static Location place_of_offset(const SourceFile *file, size_t offset) {
    Location location = {file, 1, 0};
    for (size_t index = 0; index < offset && index < file->content.length; index++) {
        location.line += file->content.data[index] == '\n';
    }
    return location;
}

// What pasting from a page leaves behind, on the line of a fault or the one above. NULL if there is none.
static const char *pasting_fault(Text content, size_t line_number) {
    Text line;
    for (size_t number = 0; number <= line_number && text_next(&content, '\n', &line); number++) {
        if (number + 1 < line_number) {
            continue;
        }
        line = text_trim(line);
        if (text_starts_with(line, TEXT("```"))) {
            return "take out the Markdown fence";
        }
        if (text_starts_with(line, TEXT("\xC2\xA0")) || text_contains(line, TEXT(":\xC2\xA0"))) {
            return "a no-break space (U+00A0) stands for a space, here or just above";
        }
    }
    return NULL;
}

static bool explain_failure(const Reader *reader) {
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error == YAML_READER_ERROR) {
        return error_set_at(reader->error, place_of_offset(reader->file, parser->problem_offset),
                            "the file is not plain UTF-8 text: %s", parser->problem);
    }
    const char *problem = parser->problem ? parser->problem : "it cannot be read";
    if (strstr(problem, "cannot start any token") && *parser->buffer.pointer == '\t') {
        problem = "found a tab where only spaces may indent";
    }
    // These are noticed far below their cause.
    bool unclosed =
        strstr(problem, "could not find expected ':'") || strstr(problem, "unexpected end of stream");
    Location location = place(reader, unclosed ? parser->context_mark : parser->problem_mark);
    const char *pasted = pasting_fault(reader->file->content, location.line - 1);
    if (pasted) {
        return error_set_at(reader->error, location, "invalid YAML: %s", pasted);
    }
    return error_set_at(reader->error, location, "invalid YAML: %s%s%s", problem, parser->context ? " " : "",
                        parser->context ? parser->context : "");
}

static bool advance(Reader *reader) {
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) || explain_failure(reader);
}

static bool apply_tag(Reader *reader, Text tag, Text text, Value *value) {
    if (text_is(tag, "binary")) {
        return base64_decode(reader->builder.arena, text, &value->text) ||
               error_set_at(reader->error, here(reader), "invalid YAML: a !!binary value is not base64");
    }
    static const char *const tags[] = {"null", "bool", "int", "float"};
    for (size_t kind = VALUE_NULL; kind <= VALUE_FLOAT; kind++) {
        if (text_is(tag, tags[kind])) {
            scalar_resolve(text, value);
            return value->kind == kind || (kind == VALUE_FLOAT && value->kind == VALUE_INTEGER) ||
                   error_set_at(reader->error, here(reader), "invalid YAML: the value is not a !!%s",
                                tags[kind]);
        }
    }
    return true;
}

static bool read_scalar(Reader *reader, Value *value) {
    const yaml_event_t *event = &reader->event;
    Text text =
        text_copy(reader->builder.arena, (Text){(char *)event->data.scalar.value, event->data.scalar.length});
    Text tag = text_of((const char *)event->data.scalar.tag);
    reader->total.bytes += text.length;
    value->kind = VALUE_STRING;
    value->text = text;
    if (tag.length) {
        return apply_tag(reader, text_without_prefix(tag, TEXT("tag:yaml.org,2002:")), text, value);
    }
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        scalar_resolve(text, value);
    }
    if (value->kind != VALUE_STRING) {
        value->spelling = text.data;
    }
    return value->kind != VALUE_FLOAT || isfinite(value->number) ||
           error_set_at(reader->error, here(reader), "%s has no JSON form: put it in quotes", text.data);
}

static bool descend(Reader *reader, size_t depth) {
    reader->deepest = depth > reader->deepest ? depth : reader->deepest;
    return depth <= LIMIT_NESTING || error_set_at(reader->error, here(reader),
                                                  "nested deeper than the limit of %d levels", LIMIT_NESTING);
}

static bool read_alias(Reader *reader, Value *value, size_t depth) {
    const char *name = (const char *)reader->event.data.alias.anchor;
    const Anchor *anchor = table_get(&reader->anchors, text_of(name));
    if (!anchor) {
        return error_set_at(reader->error, here(reader), "invalid YAML: the alias has no anchor before it");
    }
    reader->total.nodes += anchor->weight.nodes;
    reader->total.bytes += anchor->weight.bytes;
    reader->aliased.nodes += anchor->weight.nodes;
    reader->aliased.bytes += anchor->weight.bytes;
    if (reader->aliased.nodes > LIMIT_ALIAS_NODES / reader->piece->sharers ||
        reader->aliased.bytes > LIMIT_ALIAS_BYTES / reader->piece->sharers) {
        return error_set_at(reader->error, here(reader),
                            "aliases expand beyond the limit of %zu nodes or %zu MiB", LIMIT_ALIAS_NODES,
                            LIMIT_ALIAS_BYTES / MEBIBYTE);
    }
    // A copy, so that changing one place later does not change the other.
    *value = *value_copy(reader->builder.arena, anchor->value);
    value_place(value, here(reader));
    return descend(reader, depth + anchor->height);
}

static bool read_node(Reader *reader, Value *value, size_t depth);

static bool read_list(Reader *reader, Value *list, size_t depth) {
    size_t first = reader->builder.stack.count;
    list->kind = VALUE_LIST;
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            builder_close(&reader->builder, list, first);
            return true;
        }
        Value *item = value_new_null(reader->builder.arena);
        if (!read_node(reader, item, depth)) {
            return false;
        }
        builder_push(&reader->builder, (Text){0}, item);
    }
    return false;
}

static bool read_key(Reader *reader, Text *key, size_t depth) {
    Value value = {0};
    Location location = here(reader);
    if (!read_node(reader, &value, depth)) {
        return false;
    }
    if (value.kind == VALUE_MAP) {
        return error_set_at(reader->error, location,
                            "a map stands where a key should: is this an unrendered template?");
    }
    if (value.kind == VALUE_NULL || value.kind == VALUE_LIST) {
        return error_set_at(reader->error, location, "a key cannot be %s: put it in quotes",
                            value_kind_name(&value));
    }
    *key = value.kind == VALUE_STRING ? value.text : json_text(reader->builder.arena, &value);
    return true;
}

// As in Go, `<<` acts where it stands: it overrides the keys above it, and those below override it.
static bool merge(Reader *reader, Value *map, const Value *source) {
    // Of several maps, the first wins.
    for (size_t index = value_length(source); index > 0; index--) {
        if (!merge(reader, map, source->items[index - 1])) {
            return false;
        }
    }
    for (size_t index = 0; index < value_member_count(source); index++) {
        value_put(reader->builder.arena, map, source->members[index].key, source->members[index].value);
    }
    return source->kind == VALUE_MAP || source->kind == VALUE_LIST ||
           error_set_at(reader->error, (Location){source->file, source->line, source->column},
                        "invalid YAML: << takes a map or a list of maps");
}

static bool is_merge_key(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           text_equal((Text){(const char *)event->data.scalar.value, event->data.scalar.length}, TEXT("<<"));
}

// Overriding a merged key is no repetition, so each run of written keys is closed by itself.
static void close_run(Reader *reader, Value *map, size_t first) {
    if (!map->count) {
        builder_close(&reader->builder, map, first);
        return;
    }
    Value run = {.kind = VALUE_MAP};
    builder_close(&reader->builder, &run, first);
    merge(reader, map, &run);
}

static bool read_map(Reader *reader, Value *map, size_t depth) {
    size_t first = reader->builder.stack.count;
    map->kind = VALUE_MAP;
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT) {
            close_run(reader, map, first);
            return true;
        }
        Location location = here(reader);
        bool merges = is_merge_key(&reader->event);
        Text key = {0};
        Value *value = value_new_null(reader->builder.arena);
        if (!read_key(reader, &key, depth) || !advance(reader) || !read_node(reader, value, depth)) {
            return false;
        }
        value_place(value, location);
        if (!merges) {
            builder_push(&reader->builder, key, value);
            continue;
        }
        close_run(reader, map, first);
        if (!merge(reader, map, value)) {
            return false;
        }
    }
    return false;
}

static bool read_content(Reader *reader, Value *value, size_t depth) {
    reader->total.nodes++;
    value_place(value, here(reader));
    if (!builder_count(&reader->builder, value, reader->error)) {
        return false;
    }
    switch (reader->event.type) {
    case YAML_ALIAS_EVENT:
        return read_alias(reader, value, depth);
    case YAML_SEQUENCE_START_EVENT:
        return descend(reader, depth + 1) && read_list(reader, value, depth + 1);
    case YAML_MAPPING_START_EVENT:
        return descend(reader, depth + 1) && read_map(reader, value, depth + 1);
    default:
        return read_scalar(reader, value);
    }
}

static const yaml_char_t *anchor_name(const yaml_event_t *event) {
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

// Starts at the node's first event, and ends at its last.
static bool read_node(Reader *reader, Value *value, size_t depth) {
    if (!anchor_name(&reader->event)) {
        return read_content(reader, value, depth);
    }
    Arena *scratch = reader->builder.scratch;
    Text name = text_copy(scratch, text_of((const char *)anchor_name(&reader->event)));
    Weight before = reader->total;
    size_t deepest = reader->deepest;
    reader->deepest = depth;
    if (!read_content(reader, value, depth)) {
        return false;
    }
    Anchor *anchor = ARENA_NEW(scratch, Anchor);
    anchor->value = value_copy_shallow(scratch, value);
    anchor->weight = (Weight){reader->total.nodes - before.nodes, reader->total.bytes - before.bytes};
    anchor->height = reader->deepest - depth;
    table_put(&reader->anchors, name, anchor);
    return descend(reader, deepest);
}

static bool read_documents(Reader *reader, Values *documents) {
    while (advance(reader)) {
        yaml_event_type_t type = reader->event.type;
        if (type == YAML_STREAM_END_EVENT || (reader->piece->first_only && type == YAML_DOCUMENT_END_EVENT)) {
            reader->piece->lines = reader->event.end_mark.line;
            return true;
        }
        if (type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        Value *document = value_new_null(reader->builder.arena);
        reader->builder.nodes = 0;
        if (!advance(reader) || !read_node(reader, document, 0)) {
            return false;
        }
        if (document->kind != VALUE_NULL) {
            VECTOR_PUSH(reader->builder.arena, documents, document);
        }
    }
    return false;
}

typedef struct Input {
    Text rest;
    Text ending;
} Input;

static int read_input(void *context, unsigned char *buffer, size_t size, size_t *count) {
    Input *input = context;
    Text *source = input->rest.length ? &input->rest : &input->ending;
    *count = source->length < size ? source->length : size;
    memcpy(buffer, text_data(*source), *count);
    *source = text_from(*source, *count);
    return 1;
}

// kubectl and Helm read a file of documents line by line, and end the last line too. That shows in a block
// scalar, whose lines are indented.
static bool lacks_last_break(const YamlPiece *piece) {
    Text last = text_from(piece->text, text_find_last(piece->text, TEXT("\n")) + 1);
    bool is_utf16 =
        text_starts_with(piece->text, TEXT("\xFF\xFE")) || text_starts_with(piece->text, TEXT("\xFE\xFF"));
    return !piece->first_only && !is_utf16 && text_starts_with(last, TEXT(" "));
}

bool yaml_parse_piece(Builder builder, YamlPiece *piece, Values *documents, Error *error) {
    SCRATCH(scratch);
    builder.scratch = scratch;
    Reader reader = {.piece = piece,
                     .builder = builder,
                     .file = piece->file,
                     .anchors = {.arena = scratch},
                     .error = error};
    if (!yaml_parser_initialize(&reader.parser)) {
        return error_set(error, "out of memory");
    }
    Input input = {piece->text, lacks_last_break(piece) ? TEXT("\n") : TEXT("")};
    yaml_parser_set_input(&reader.parser, read_input, &input);
    bool parsed = read_documents(&reader, documents);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return parsed;
}
