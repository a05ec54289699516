// KOTS renders a text twice, with two opening delimiters. Plain {{ }} is left alone.
#include "source/kots/application.h"

#include "template/limits.h"
#include "template/tables.h"

typedef struct Passes {
    const char *openings[2];
    const char *closing;
} Passes;

static const Passes MAIN = {{"{{repl", "repl{{"}, "}}"};
static const Passes REPEATING = {{"[[repl", "repl[["}, "]]"};

static Location traced_origin(const SourceFile *file, uint32_t line) {
    return template_origin(file->origin_context, line);
}

// A set for each text, because rendering one item may render another.
static const SourceFile *run_pass(Application *application, const SourceFile *file, TemplateOptions options,
                                  Value *dot, Error *error) {
    static const TemplateFunction *const functions[] = {TEMPLATE_SPRIG, kots_static_functions,
                                                        kots_context_functions, kots_generators, NULL};
    Arena *arena = application->arena;
    if (!text_contains(file->content, options.left_delimiter)) {
        return file;
    }
    if (arena_size(arena) - application->memory_start > TEMPLATE_LIMIT_MEMORY_BYTES) {
        error_set_at(error, (Location){file, 1}, "templates need more than %zu MiB of memory",
                     TEMPLATE_LIMIT_MEMORY_BYTES / MEBIBYTE);
        return NULL;
    }
    options.functions = dot ? NULL : functions;
    options.context = application;
    TemplateSet *set = template_set_new(arena, &options);
    TemplateOutput output;
    if (!template_parse(set, file->path, file, error) ||
        !template_render(set, file->path, dot, &output, error)) {
        return NULL;
    }
    SourceFile *result = source_file_new(arena, file->path, output.text);
    result->sensitive = true;
    result->origin = traced_origin;
    result->origin_context = (void *)output.trace;
    return result;
}

static const SourceFile *run_passes(Application *application, const Passes *passes, const SourceFile *file,
                                    Value *dot, Error *error) {
    for (size_t pass = 0; file && pass < COUNT_OF(passes->openings); pass++) {
        TemplateOptions options = {text_of(passes->openings[pass]), text_of(passes->closing)};
        file = run_pass(application, file, options, dot, error);
    }
    return file;
}

// `field` is where a fault is shown, if not in the file.
static const SourceFile *render_at(Application *application, Text place, const SourceFile *file,
                                   const Value *field) {
    Text outer = application->place;
    Error error;
    application->place = place;
    const SourceFile *result = run_passes(application, &MAIN, file, NULL, &error);
    application->place = outer;
    if (!result) {
        Finding *finding = kots_fault(application, "syntax", field, "%s", error.message);
        finding->location = field ? finding->location : location_resolve(error.location);
    }
    return result;
}

const SourceFile *kots_render(Application *application, Text place, const SourceFile *file) {
    return render_at(application, place, file, NULL);
}

Text kots_render_field(Application *application, Text place, const Value *field) {
    Text text = kots_scalar(application->arena, field);
    const SourceFile *result =
        render_at(application, place, source_file_new(application->arena, place, text), field);
    return result ? result->content : (Text){0};
}

Text kots_render_repeated(Application *application, const Value *field, Text text, Text item, Text name) {
    Arena *arena = application->arena;
    Value *dot = value_new_map(arena);
    value_put(arena, dot, item, value_new_string(arena, name));
    Error error;
    const SourceFile *result =
        run_passes(application, &REPEATING, source_file_new(arena, item, text), dot, &error);
    if (!result) {
        kots_fault(application, "syntax", field, "%s", error.message);
    }
    return result ? result->content : text;
}
