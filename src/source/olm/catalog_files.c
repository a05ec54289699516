// A file-based catalog may have hundreds of megabytes, of which one package is wanted. So its files are
// mapped and cut into blobs, only those that have the word are parsed, and what has been passed is let go.
#include "source/olm/blobs.h"

#include "base/file.h"
#include "base/limits.h"
#include "value/yaml.h"

#include <ctype.h>

#define WINDOW_BYTES (4 * MEBIBYTE)

typedef VECTOR(SourceFile *) Files;

// The offset of the quote that ends the string which starts at `offset`.
static size_t string_end(Text text, size_t offset) {
    while (true) {
        const char *quote = memchr(text.data + offset + 1, '"', text.length - offset - 1);
        if (!quote) {
            return text.length;
        }
        offset = (size_t)(quote - text.data);
        size_t slashes = 0;
        while (text.data[offset - slashes - 1] == '\\') {
            slashes++;
        }
        if (slashes % 2 == 0) {
            return offset;
        }
    }
}

static size_t json_length(Text text) {
    size_t depth = 0;
    for (size_t offset = 0; offset < text.length; offset++) {
        char byte = text.data[offset];
        if (byte == '"') {
            offset = string_end(text, offset);
        } else if (byte == '{') {
            depth++;
        } else if (byte == '}' && depth > 0 && --depth == 0) {
            return offset + 1;
        }
    }
    return text.length;
}

// A line that starts with three dashes and a space ends a document wherever it stands.
static size_t yaml_length(Text text) {
    const char *end = text.data + text.length;
    for (const char *line = memchr(text.data, '\n', text.length); line && end - line > 4;
         line = memchr(line + 1, '\n', (size_t)(end - line - 1))) {
        if (memcmp(line, "\n---", 4) == 0 && isspace((unsigned char)line[4])) {
            return (size_t)(line + 1 - text.data);
        }
    }
    return text.length;
}

static bool is_in_word(char byte) {
    return isalnum((unsigned char)byte) || byte == '-' || byte == '.' || byte == '/';
}

static bool has_word(Text text, Text word) {
    for (size_t start = 0, found; (found = text_find(text_from(text, start), word)) != TEXT_NOT_FOUND;) {
        size_t first = start + found;
        size_t after = first + word.length;
        if ((first == 0 || !is_in_word(text.data[first - 1])) &&
            (after == text.length || !is_in_word(text.data[after]))) {
            return true;
        }
        start = first + 1;
    }
    return false;
}

static Location place_in_file(const SourceFile *part, uint32_t line) {
    const SourceFile *file = part->origin_context;
    Text before = text_slice(file->content, 0, (size_t)(part->content.data - file->content.data));
    for (size_t offset = 0; offset < before.length; offset++) {
        line += before.data[offset] == '\n';
    }
    file_window_release(file->content);
    return (Location){file, line};
}

Value *blob_read(Arena *arena, BlobPlace place, Error *error) {
    SourceFile *part = source_file_new(arena, place.file->path, place.text);
    part->origin = place_in_file;
    part->origin_context = (void *)place.file;
    Values documents = {0};
    if (!yaml_parse_file(arena, part, &documents, NULL, error)) {
        error->location = location_resolve(error->location);
        return NULL;
    }
    if (documents.count > 1) {
        error_set(error,
                  "%.*s is not in UTF-8 with LF or CRLF line ends, so its entries cannot be told apart",
                  TEXT_ARG(place.file->path));
        return NULL;
    }
    return documents.count ? documents.items[0] : value_new_null(arena);
}

static bool scan_file(const SourceFile *file, const BlobScan *scan, Error *error) {
    Text rest = text_without_prefix(file->content, TEXT("\xEF\xBB\xBF"));
    Text start = text_trim(text_slice(rest, 0, WINDOW_BYTES));
    bool is_json =
        text_starts_with(start, TEXT("{")) && text_starts_with(text_trim(text_from(start, 1)), TEXT("\""));
    size_t passed = 0;
    while (rest.length) {
        BlobPlace place = {file, text_slice(rest, 0, is_json ? json_length(rest) : yaml_length(rest))};
        if (has_word(place.text, text_or(scan->package, scan->word))) {
            SCRATCH(scratch);
            const Value *blob = blob_read(scratch, place, error);
            if (!blob) {
                return false;
            }
            scan->visit(blob, place, scan->context);
        }
        rest = text_from(rest, place.text.length);
        passed += place.text.length;
        if (passed > WINDOW_BYTES || !rest.length) {
            file_window_release(file->content);
            passed = 0;
        }
    }
    return true;
}

static bool scan_files(Catalog *catalog, const BlobScan *scan, Error *error) {
    const Files *files = catalog->state;
    for (size_t index = 0; index < files->count; index++) {
        if (!scan_file(files->items[index], scan, error)) {
            return false;
        }
    }
    return true;
}

bool catalog_open_files(Catalog *catalog, Text folder, const Texts *paths, Error *error) {
    Arena *arena = catalog->arena;
    Files *files = ARENA_NEW(arena, Files);
    for (size_t index = 0; index < paths->count; index++) {
        Text path = paths->items[index];
        Text shown = folder.length ? path_join(arena, catalog->name, path) : path;
        SourceFile *file = source_file_new(arena, shown, TEXT(""));
        if (!file_window_open(arena, folder.length ? path_join(arena, folder, path) : path, &file->content,
                              error)) {
            return false;
        }
        VECTOR_PUSH(arena, files, file);
    }
    catalog->state = files;
    catalog->scan = scan_files;
    return true;
}
