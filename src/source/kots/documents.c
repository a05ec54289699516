// A file of templates need not be YAML before it is rendered, so it is cut into documents as text.
#include "source/kots/application.h"

#include "value/yaml.h"
#include "value/yaml_write.h"

typedef struct Piece {
    Text text; // with the "---" before it
    uint32_t line;
} Piece;

// A new file, made of pieces of another, that knows where each of its lines came from.
typedef struct Patchwork {
    const SourceFile *from;
    Buffer text;
    VECTOR(uint32_t) lines;
} Patchwork;

Finding *kots_fault(Application *application, const char *rule, const Value *node, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    Text message = text_format_list(application->arena, format, arguments);
    va_end(arguments);
    Finding *finding = findings_add(application->findings, rule, SEVERITY_ERROR, "%s", message.data);
    finding->location = value_location(node);
    application->head->incomplete = true;
    return finding;
}

Text kots_scalar(Arena *arena, const Value *value) {
    if (value_is(value, VALUE_BOOLEAN)) {
        return value->boolean ? TEXT("1") : TEXT("0");
    }
    if (value_is(value, VALUE_INTEGER) || value_is(value, VALUE_FLOAT)) {
        return value->spelling ? text_of(value->spelling) : json_text(arena, value);
    }
    return value_text(value);
}

bool kots_boolean(const Value *value, bool *truth) {
    SCRATCH(scratch);
    Text text = text_trim(kots_scalar(scratch, value));
    bool is_true = text_among(text, "1 t T true TRUE True");
    bool valid = is_true || text_among(text, "0 f F false FALSE False");
    *truth = valid ? is_true : *truth;
    return valid;
}

bool kots_is_kind(const Value *document, const char *group, const char *kind) {
    Text own_group = api_version_group(value_text_at(document, "apiVersion"));
    own_group = text_is(own_group, "troubleshoot.replicated.com") ? TEXT("troubleshoot.sh") : own_group;
    return text_is(own_group, group) && text_among(value_text_at(document, "kind"), kind);
}

bool kots_is_own(const Value *document) {
    return text_among(api_version_group(value_text_at(document, "apiVersion")),
                      "kots.io troubleshoot.sh troubleshoot.replicated.com kurl.sh cluster.kurl.sh "
                      "embeddedcluster.replicated.com app.k8s.io") ||
           kots_is_kind(document, "velero.io", "Backup Restore");
}

const Value *kots_find(const Values *documents, const char *group, const char *kind) {
    for (size_t left = documents->count; left > 0; left--) {
        if (kots_is_kind(documents->items[left - 1], group, kind)) {
            return documents->items[left - 1];
        }
    }
    return NULL;
}

static Text without_mark(Text content) {
    return text_without_prefix(content, TEXT("\xEF\xBB\xBF"));
}

// The one word after a key that starts a line.
static Text word_after(Text line, Text key) {
    Text rest = text_starts_with(line, key) ? text_from(line, key.length) : (Text){0};
    rest = text_trim(text_slice(rest, 0, text_find(rest, TEXT("#"))));
    bool quoted = text_starts_with(rest, TEXT("\"")) || text_starts_with(rest, TEXT("'"));
    return quoted ? text_slice(rest, 1, rest.length - 1) : rest;
}

// Whether a key at the top has one of these values: by its line, or as parsed, for JSON and the like.
static bool says(Text content, const char *key, const char *wanted) {
    SCRATCH(scratch);
    Text opening = text_format(scratch, "%s:", key);
    Text rest = without_mark(content);
    for (Text line; text_next(&rest, '\n', &line);) {
        Text word = word_after(line, opening);
        if (word.length && text_among(word, wanted)) {
            return true;
        }
    }
    Error ignored;
    const Value *document = yaml_parse_first(scratch, source_file_new(scratch, TEXT(""), content), &ignored);
    return value_text_at(document, key).length && text_among(value_text_at(document, key), wanted);
}

bool kots_has_own_document(Text content) {
    return text_contains(content, TEXT("kots.io/v1beta")) &&
           says(content, "apiVersion", "kots.io/v1beta1 kots.io/v1beta2");
}

static bool next_piece(Text *rest, uint32_t *line_number, Piece *piece) {
    *piece = (Piece){*rest, *line_number};
    Text line;
    for (Text ahead = *rest; text_next(&ahead, '\n', &line); *rest = ahead, ++*line_number) {
        bool separates = text_starts_with(line, TEXT("---")) && !text_trim(text_slice(line, 3, 4)).length;
        if (separates && *line_number > piece->line) {
            break;
        }
    }
    piece->text.length -= rest->length;
    return piece->text.length > 0;
}

// Unless `verbatim`, all of the text is traced to the piece's first line.
static void add_piece(Patchwork *patchwork, Piece piece, bool verbatim) {
    buffer_add(&patchwork->text, piece.text);
    for (Text line; text_next(&piece.text, '\n', &line); piece.line += verbatim) {
        VECTOR_PUSH(patchwork->text.arena, &patchwork->lines, piece.line);
    }
}

static Location patchwork_origin(const SourceFile *file, uint32_t line) {
    const Patchwork *patchwork = file->origin_context;
    size_t count = patchwork->lines.count;
    return count && line
               ? (Location){patchwork->from, patchwork->lines.items[(line < count ? line : count) - 1]}
               : (Location){0};
}

static Patchwork *new_patchwork(Arena *arena, const SourceFile *from) {
    Patchwork *patchwork = ARENA_NEW(arena, Patchwork);
    *patchwork = (Patchwork){from, {.arena = arena}};
    return patchwork;
}

static const SourceFile *patchwork_file(Patchwork *patchwork) {
    SourceFile *file =
        source_file_new(patchwork->text.arena, patchwork->from->path, buffer_text(&patchwork->text));
    file->origin = patchwork_origin;
    file->origin_context = patchwork;
    return file;
}

static Value *parse_piece(Arena *arena, const SourceFile *file, Piece piece, Error *error) {
    Patchwork *alone = new_patchwork(arena, file);
    add_piece(alone, piece, true);
    return yaml_parse_first(arena, piece.text.length == file->content.length ? file : patchwork_file(alone),
                            error);
}

Text kots_chart_named_at(Location place) {
    Text rest = place.file->content;
    uint32_t next_line = 1;
    Piece piece = {0};
    while (next_line <= place.line && next_piece(&rest, &next_line, &piece)) {
    }
    bool in_chart = false;
    for (Text line; text_next(&piece.text, '\n', &line);) {
        Text name = word_after(text_trim(line), TEXT("name:"));
        if (in_chart && name.length) {
            return name;
        }
        in_chart |= text_starts_with(text_trim(line), TEXT("chart:"));
    }
    return (Text){0};
}

// These are Helm templates, for other installers. KOTS leaves them out too.
static bool has_newer_troubleshoot_document(Text content) {
    return text_contains(content, TEXT("/v1beta3")) && says(content, "apiVersion", "troubleshoot.sh/v1beta3");
}

const SourceFile *kots_take_fixed(Application *application, const SourceFile *file) {
    if (!kots_has_own_document(file->content) && !has_newer_troubleshoot_document(file->content)) {
        return file;
    }
    Patchwork *left = new_patchwork(application->arena, file);
    Text rest = file->content;
    uint32_t line = 1;
    for (Piece piece; next_piece(&rest, &line, &piece);) {
        if (has_newer_troubleshoot_document(piece.text)) {
            VECTOR_PUSH(application->arena, &application->checks_not_run,
                        text_format(application->arena, "%.*s:%u: troubleshoot.sh/v1beta3 is not read",
                                    TEXT_ARG(file->path), piece.line));
            continue;
        }
        if (!kots_has_own_document(piece.text) || !says(piece.text, "kind", KOTS_FIXED_KINDS)) {
            add_piece(left, piece, true);
            continue;
        }
        Error error;
        Value *document = parse_piece(application->arena, file, piece, &error);
        if (document) {
            VECTOR_PUSH(application->arena, &application->fixed, document);
        } else {
            kots_fault(application, "syntax", NULL, "%s", error.message)->location =
                location_resolve(error.location);
        }
    }
    return left->text.length == file->content.length ? file
                                                     : (left->text.length ? patchwork_file(left) : NULL);
}

const SourceFile *kots_expand(Application *application, const SourceFile *file) {
    Arena *arena = application->arena;
    if (!text_contains(file->content, TEXT("[[repl")) && !text_contains(file->content, TEXT("repl[["))) {
        return file;
    }
    Patchwork *expanded = new_patchwork(arena, file);
    Text rest = file->content;
    uint32_t line = 1;
    for (Piece piece; next_piece(&rest, &line, &piece);) {
        Error ignored;
        Value *document = parse_piece(arena, file, piece, &ignored);
        Values copies = {0};
        if (!document || !kots_repeat(application, document, &copies)) {
            add_piece(expanded, piece, true);
        }
        for (size_t index = 0; index < copies.count; index++) {
            // This writer does not fold, which would break the templates in long strings.
            Buffer yaml = {.arena = arena};
            buffer_add(&yaml, TEXT("---\n"));
            yaml_write_pretty(&yaml, copies.items[index]);
            add_piece(expanded, (Piece){buffer_text(&yaml), value_location(document).line}, false);
        }
    }
    return patchwork_file(expanded);
}
