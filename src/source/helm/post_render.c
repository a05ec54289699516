#include "source/helm/post_render.h"

#include "base/file.h"
#include "base/process.h"
#include "source/helm/places.h"
#include "value/path.h"
#include "value/yaml.h"

#include <glob.h>
#include <stdlib.h>

// Of the variables that Helm gives a plugin, the one that its command needs.
static Text expand(Arena *arena, Text text, Text folder) {
    text = text_replace(arena, text, TEXT("${HELM_PLUGIN_DIR}"), folder);
    return text_replace(arena, text, TEXT("$HELM_PLUGIN_DIR"), folder);
}

static bool take_plugin(Arena *arena, Text path, Text name, Process *process) {
    Error ignored; // another plugin's fault is not ours
    const Value *plugin = yaml_read_settings(arena, path, &ignored);
    if (!text_equal(value_text_at(plugin, "name"), name) ||
        !text_is(value_text_at(plugin, "type"), "postrenderer/v1")) {
        return false;
    }
    const Value *commands = value_at(plugin, "runtimeConfig.platformCommand");
    const Value *command = value_find_item(commands, "os", TEXT("linux"));
    for (size_t index = 0; !command && index < value_length(commands); index++) {
        command = value_text_at(commands->items[index], "os").length ? NULL : commands->items[index];
    }
    Text folder = path_folder(path);
    Text words = value_text_at(command, "command");
    for (Text word; text_next(&words, ' ', &word);) {
        VECTOR_PUSH(arena, &process->arguments, expand(arena, word, folder));
    }
    const Value *arguments = value_at(command, "args");
    for (size_t index = 0; index < value_length(arguments); index++) {
        VECTOR_PUSH(arena, &process->arguments, expand(arena, value_text(arguments->items[index]), folder));
    }
    VECTOR_PUSH(arena, &process->environment, text_format(arena, "HELM_PLUGIN_DIR=%.*s", TEXT_ARG(folder)));
    return true;
}

// Helm 4 names a plugin, and Helm 3 a program.
static Process find_program(Arena *arena, const ChartOptions *options) {
    Process process = {0};
    Text folders = helm_place(arena, options, PLACE_PLUGINS);
    bool found = false;
    for (Text folder; !found && text_next(&folders, ':', &folder);) {
        glob_t plugins = {0};
        glob(path_join(arena, folder, TEXT("*/plugin.yaml")).data, 0, NULL, &plugins);
        for (size_t index = 0; !found && index < plugins.gl_pathc; index++) {
            found = take_plugin(arena, text_copy(arena, text_of(plugins.gl_pathv[index])),
                                options->post_renderer, &process);
        }
        globfree(&plugins);
    }
    if (!process.arguments.count) {
        VECTOR_PUSH(arena, &process.arguments, options->post_renderer);
    }
    for (size_t index = 0; index < options->post_renderer_arguments.count; index++) {
        VECTOR_PUSH(arena, &process.arguments, options->post_renderer_arguments.items[index]);
    }
    return process;
}

static ObjectId identity(const Value *document) {
    return (ObjectId){.kind = value_text_at(document, "kind"),
                      .name = value_text_at(document, "metadata.name")};
}

typedef struct Kinship {
    const Value *changed;
    const Value *original;
} Kinship;

static const Value *node_at_line(const Value *value, uint32_t line) {
    const Value *found = value->line == line ? value : NULL;
    for (size_t index = 0; index < value_length(value) + value_member_count(value); index++) {
        const Value *child = value->kind == VALUE_LIST ? value->items[index] : value->members[index].value;
        const Value *deeper = node_at_line(child, line);
        found = deeper ? deeper : found;
    }
    return found;
}

// The template line that wrote the same field before the program ran.
static Location original_line(const SourceFile *document, uint32_t line) {
    SCRATCH(scratch);
    const Kinship *kinship = document->origin_context;
    const Value *node = node_at_line(kinship->changed, line);
    Text path = node ? value_path_to(scratch, kinship->changed, node) : TEXT("");
    return value_location(value_nearest(kinship->original, path));
}

static Manifest read_document(Arena *arena, const Table *originals, Text document, size_t position) {
    Text name = text_format(arena, "generated-by-postrender-%zu.yaml", position);
    SourceFile *text = source_file_new(arena, name, document);
    text->sensitive = true;
    Error ignored; // manifests_parse reports it
    const Value *value = yaml_parse_first(arena, text, &ignored);
    const Manifest *original = value ? object_table_get(originals, identity(value)) : NULL;
    if (original) {
        Kinship *kinship = ARENA_NEW(arena, Kinship);
        *kinship = (Kinship){value, original->value};
        text->origin = original_line;
        text->origin_context = kinship;
    }
    return (Manifest){.path = original ? original->path : name, .text = text};
}

static int compare_paths(const void *left, const void *right) {
    return text_compare(((const Manifest *)left)->path, ((const Manifest *)right)->path);
}

bool post_render(Arena *arena, const ChartOptions *options, Manifests *manifests, Error *error) {
    Process process = find_program(arena, options);
    Table originals = {.arena = arena};
    Buffer input = {.arena = arena};
    for (size_t index = 0; index < manifests->count; index++) {
        Manifest *manifest = &manifests->items[index];
        object_table_put(&originals, identity(manifest->value), manifest);
        buffer_format(&input, "---\n%.*s\n",
                      TEXT_ARG(text_without_suffix(manifest->text->content, TEXT("\n"))));
    }
    process.input = buffer_text(&input);
    Text output;
    if (!process_run(arena, &process, &output, error)) {
        return error_wrap(error, "--post-renderer");
    }
    Manifests results = {0};
    for (Text document; manifest_next(&output, &document);) {
        Manifest result = read_document(arena, &originals, document, results.count);
        VECTOR_PUSH(arena, &results, result);
    }
    if (manifests->count && !results.count) {
        return error_set(error, "--post-renderer: %.*s printed nothing", TEXT_ARG(options->post_renderer));
    }
    VECTOR_SORT(&results, compare_paths);
    *manifests = results;
    return true;
}
