// Chooses how a file is read: as JSON, as YAML in one go, or in pieces on several processors.
#include "value/yaml.h"

#include "base/file.h"
#include "base/parallel.h"
#include "value/yaml_read.h"

static bool parse(Builder builder, const SourceFile *file, Values *documents, bool first_only, Error *error) {
    return yaml_parse_piece(
        builder, &(YamlPiece){file, file->content, .sharers = 1, .first_only = first_only}, documents, error);
}

typedef VECTOR(YamlPiece) Pieces;

// A line of three dashes starts a document wherever it stands, even in the middle of a scalar.
static Pieces cut_pieces(Arena *arena, const SourceFile *file) {
    enum {
        PIECE_BYTES = 128 * 1024
    };
    Pieces pieces = {0};
    uint32_t lines = 0;
    for (Text rest = file->content; rest.length;) {
        size_t next = text_find(text_from(rest, PIECE_BYTES), TEXT("\n---\n"));
        Text text = next == TEXT_NOT_FOUND ? rest : text_slice(rest, 0, PIECE_BYTES + next + 1);
        VECTOR_PUSH(arena, &pieces, (YamlPiece){file, text, lines});
        rest = text_from(rest, text.length);
        for (size_t index = 0; rest.length && index < text.length; index++) {
            lines += text.data[index] == '\n';
        }
    }
    return pieces;
}

static void parse_one_of(Arena *arena, size_t index, void *context) {
    const Pieces *pieces = context;
    YamlPiece *piece = &pieces->items[index];
    Error error;
    piece->sharers = pieces->count;
    piece->parsed =
        yaml_parse_piece((Builder){.arena = arena, .repeated = &piece->repeated}, piece, &piece->documents,
                         &error) &&
        (index + 1 == pieces->count || piece->lines_before + piece->lines == piece[1].lines_before);
}

// False for a small file, and where a piece does not stand alone: a fault, an alias to an earlier piece, or
// an unusual line break. The file is then read in one go.
static bool parse_in_parallel(Arena *arena, const SourceFile *file, Values *documents,
                              RepeatedKeys *repeated) {
    SCRATCH(scratch);
    Pieces pieces = cut_pieces(scratch, file);
    if (pieces.count < 2) {
        return false;
    }
    parallel_for(scratch, pieces.count, file->content.length, parse_one_of, &pieces);
    for (size_t index = 0; index < pieces.count; index++) {
        if (!pieces.items[index].parsed) {
            return false;
        }
    }
    for (const YamlPiece *piece = pieces.items; piece < pieces.items + pieces.count; piece++) {
        for (size_t index = 0; index < piece->documents.count; index++) {
            VECTOR_PUSH(arena, documents, piece->documents.items[index]);
        }
        for (size_t index = 0; repeated && index < piece->repeated.count; index++) {
            VECTOR_PUSH(arena, repeated, piece->repeated.items[index]);
        }
    }
    arena_adopt(arena, scratch);
    scratch = NULL;
    return true;
}

bool yaml_parse_file(Arena *arena, const SourceFile *file, Values *documents, RepeatedKeys *repeated,
                     Error *error) {
    Builder builder = {.arena = arena, .repeated = repeated};
    Text content = text_trim(text_without_prefix(file->content, TEXT("\xEF\xBB\xBF")));
    bool named_json = text_equal_fold(path_extension(file->path), TEXT(".json"));
    if (!named_json && !text_starts_with(content, TEXT("{")) && !text_starts_with(content, TEXT("["))) {
        return parse_in_parallel(arena, file, documents, repeated) ||
               parse(builder, file, documents, false, error);
    }
    // libyaml refuses some JSON: surrogate pairs, long keys, and values with no "---" between them.
    size_t document_count = documents->count;
    size_t repeated_count = repeated ? repeated->count : 0;
    Error json_error;
    if (json_parse_file(arena, file, documents, repeated, &json_error)) {
        return true;
    }
    // Only a fault of syntax may be YAML: a limit would be reached again, at twice the cost.
    if (!text_starts_with(text_of(json_error.message), TEXT("invalid JSON"))) {
        *error = json_error;
        return false;
    }
    documents->count = document_count;
    if (repeated) {
        repeated->count = repeated_count;
    }
    if (parse(builder, file, documents, false, error)) {
        return true;
    }
    if (named_json) {
        *error = json_error;
    }
    return false;
}

Value *yaml_parse_first(Arena *arena, const SourceFile *file, Error *error) {
    Values documents = {0};
    if (!parse((Builder){.arena = arena}, file, &documents, true, error)) {
        return NULL;
    }
    return documents.count ? documents.items[0] : value_new_null(arena);
}

Value *yaml_read_settings(Arena *arena, Text path, Error *error) {
    SourceFile *file = source_file_new(arena, text_copy(arena, path), (Text){0});
    file->sensitive = true;
    return file_read(arena, path, &file->content, error) ? yaml_parse_first(arena, file, error) : NULL;
}
