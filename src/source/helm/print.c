#include "source/helm/print.h"

#include "base/buffer.h"

#include <ctype.h>
#include <fnmatch.h>

#define SOURCE_MARK "# Source: "

static void add_document(Buffer *buffer, Text path, Text content) {
    buffer_add_string(buffer, "---\n" SOURCE_MARK);
    buffer_add(buffer, path);
    buffer_add_byte(buffer, '\n');
    buffer_add(buffer, content);
    buffer_add_byte(buffer, '\n');
}

static void add_main_documents(Buffer *buffer, const Manifests *manifests) {
    for (size_t index = 0; index < manifests->count && !manifests->items[index].hook; index++) {
        add_document(buffer, manifests->items[index].path, manifests->items[index].text->content);
    }
}

Text print_manifest(Arena *arena, const Manifests *manifests) {
    Buffer buffer = {.arena = arena};
    add_main_documents(&buffer, manifests);
    return buffer_text(&buffer);
}

// Without the chart's own name. Empty for the later documents of a file in crds/, which have no mark.
static Text source_of(Text document) {
    Text before;
    Text path;
    if (!text_cut(document, TEXT(SOURCE_MARK), &before, &path)) {
        return (Text){0};
    }
    path = text_slice(path, 0, text_find(path, TEXT("\n")));
    return text_cut(path, TEXT("/"), &before, &path) ? path : (Text){0};
}

static bool show_only(Arena *arena, const Texts *patterns, Text *output, Error *error) {
    Buffer chosen = {.arena = arena};
    for (size_t index = 0; index < patterns->count; index++) {
        const char *pattern = text_string(arena, patterns->items[index]);
        size_t length_before = chosen.length;
        Text rest = *output;
        for (Text document; manifest_next(&rest, &document);) {
            Text path = source_of(document);
            if (path.length && fnmatch(pattern, text_string(arena, path), FNM_PATHNAME) == 0) {
                buffer_add_string(&chosen, "---\n");
                buffer_add(&chosen, document);
                buffer_add_byte(&chosen, '\n');
            }
        }
        if (chosen.length == length_before) {
            return error_set(error, "--show-only %s: no template of that name renders anything", pattern);
        }
    }
    *output = buffer_text(&chosen);
    return true;
}

bool print_template_output(Arena *arena, const ChartOptions *options, const ChartFiles *definitions,
                           const Manifests *manifests, Text *output, Error *error) {
    Buffer buffer = {.arena = arena};
    for (size_t index = 0; options->include_crds && index < definitions->count; index++) {
        add_document(&buffer, definitions->items[index].name, definitions->items[index].source->content);
    }
    add_main_documents(&buffer, manifests);
    while (buffer.length && isspace((unsigned char)buffer.data[buffer.length - 1])) {
        buffer.length--;
    }
    buffer_add_byte(&buffer, '\n');
    for (size_t index = 0; !options->no_hooks && index < manifests->count; index++) {
        const Hook *hook = manifests->items[index].hook;
        if (hook && !(options->skip_tests && texts_contain(&hook->events, TEXT("test")))) {
            add_document(&buffer, hook->path, hook->manifest);
        }
    }
    *output = buffer_text(&buffer);
    return !options->show_only.count || show_only(arena, &options->show_only, output, error);
}

Text print_notes(Arena *arena, const Rendering *rendering, Text chart, bool with_subcharts) {
    Text own = text_format(arena, "%.*s/templates/NOTES.txt", TEXT_ARG(chart));
    Buffer notes = {.arena = arena};
    for (size_t index = 0; index < rendering->files.count; index++) {
        const RenderedFile *file = &rendering->files.items[index];
        if (text_equal(file->name, own) || (with_subcharts && rendered_file_is_notes(file))) {
            buffer_add_string(&notes, notes.length ? "\n" : "");
            buffer_add(&notes, file->output.text);
        }
    }
    return buffer_text(&notes);
}
