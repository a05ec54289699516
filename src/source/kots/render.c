// KOTS renders a text twice, with two opening delimiters. Plain {{ }} is left alone.
#include "source/kots/application.h"

#include "template/limits.h"
#include "template/tables.h"

// A byte order mark and one letter, half of which is a NUL.
#define UTF16_PROBE_BYTES ((size_t)4)

typedef struct Passes {
    const char *openings[2];
    const char *closing;
} Passes;

static const Passes MAIN = {{"{{repl", "repl{{"}, "}}"};
static const Passes REPEATING = {{"[[repl", "repl[["}, "]]"};

bool kots_has_template(Text text) {
    return text_contains(text, text_of(MAIN.openings[0])) || text_contains(text, text_of(MAIN.openings[1]));
}

static Location traced_origin(const SourceFile *file, uint32_t line) {
    return template_origin(file->origin_context, line);
}

// A set for each text, because rendering one item may render another.
static const SourceFile *run_pass(Application *application, const SourceFile *file, TemplateOptions options,
                                  Value *dot, Error *error) {
    static const TemplateFunction *const functions[] = {TEMPLATE_SPRIG,         kots_static_functions,
                                                        kots_context_functions, kots_image_functions,
                                                        kots_generators,        NULL};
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
    if (!template_parse(set, file->path, file, error)) {
        return NULL;
    }
    if (!template_render(set, file->path, dot, &output, error)) {
        application->failed_to_run = true;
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

static const SourceFile *render_at(Application *application, Text place, const SourceFile *file,
                                   Error *error) {
    Text outer = application->place;
    application->place = place;
    const SourceFile *result = run_passes(application, &MAIN, file, NULL, error);
    application->place = outer;
    return result;
}

const SourceFile *kots_render(Application *application, Text place, const SourceFile *file) {
    if (text_contains(text_slice(file->content, 0, UTF16_PROBE_BYTES), (Text){"", 1})) {
        kots_fault(application, "syntax", NULL, "%.*s is not in UTF-8, so its templates cannot be read",
                   TEXT_ARG(file->path));
        return NULL;
    }
    Error error;
    const SourceFile *result = render_at(application, place, file, &error);
    if (!result) {
        kots_fault(application, "syntax", NULL, "%s", error.message)->location =
            location_resolve(error.location);
    }
    return result;
}

static Text render_field(Application *application, Text place, const Value *field, bool may_fail) {
    Arena *arena = application->arena;
    Error error;
    const SourceFile *result =
        render_at(application, place, source_file_new(arena, place, kots_scalar(arena, field)), &error);
    // Where the cluster could not be read, going on might replace a password.
    if (!result && may_fail && application->failed_to_run && !application->lookups.failed) {
        findings_add(application->findings, "syntax", SEVERITY_WARNING,
                     "the %.*s is left empty, as KOTS would leave it: %s", TEXT_ARG(place), error.message)
            ->location = value_location(field);
    } else if (!result) {
        kots_fault(application, "syntax", field, "%s", error.message);
    }
    application->failed_to_run = false;
    return result ? result->content : (Text){0};
}

Text kots_render_field(Application *application, Text place, const Value *field) {
    return render_field(application, place, field, false);
}

Text kots_render_setting(Application *application, Text place, const Value *field) {
    return render_field(application, place, field, true);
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
