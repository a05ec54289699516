#include "source/helm/render.h"

#include "base/file.h"
#include "source/helm/functions.h"
#include "source/helm/metadata.h"
#include "source/helm/types.h"
#include "template/tables.h"

// What the templates of one chart share.
typedef struct Scope {
    Value *dot;
    Value *values;
    Text path;   // "parent/charts/child"
    Text prefix; // "child."
    Text base_path;
} Scope;

typedef struct Job {
    Text name;
    size_t depth;
    const SourceFile *file;
    const Scope *scope;
} Job;

typedef struct Engine {
    Arena *arena;
    Value *release;
    Value *capabilities;
    VECTOR(Job) jobs;
    TemplateSet *set;
    RenderState state;
} Engine;

static bool is_partial(Text name) {
    return text_starts_with(path_name(name), TEXT("_"));
}

bool rendered_file_is_notes(const RenderedFile *file) {
    return text_ends_with(file->name, TEXT("NOTES.txt"));
}

static Value *release_for_templates(Arena *arena, const Renderer *renderer) {
    Value *release = value_new_map(arena);
    value_set_text(arena, release, "Name", renderer->name);
    value_set_text(arena, release, "Namespace", renderer->namespace);
    value_set(arena, release, "IsUpgrade", template_boolean(renderer->is_upgrade));
    value_set(arena, release, "IsInstall", template_boolean(!renderer->is_upgrade));
    value_set(arena, release, "Revision", template_new_int(arena, renderer->revision));
    value_set_text(arena, release, "Service", TEXT("Helm"));
    return release;
}

static Value *files_for_templates(Arena *arena, const ChartFiles *files) {
    Value *map = value_new_map(arena);
    map->flavor = FLAVOR_FILES;
    for (size_t index = 0; index < files->count; index++) {
        value_put(arena, map, files->items[index].name,
                  template_new_bytes(arena, files->items[index].source->content));
    }
    return map;
}

static void add_jobs(Engine *engine, const Chart *chart, const Scope *scope) {
    bool is_library = text_is(value_text_at(chart->metadata, "type"), "library");
    for (size_t index = 0; index < chart->templates.count; index++) {
        ChartFile file = chart->templates.items[index];
        if (is_library && !is_partial(file.name)) {
            continue;
        }
        Job job = {
            .name = path_join(engine->arena, scope->path, file.name), .file = file.source, .scope = scope};
        for (size_t position = 0; position < job.name.length; position++) {
            job.depth += job.name.data[position] == '/';
        }
        VECTOR_PUSH(engine->arena, &engine->jobs, job);
    }
}

// Returns the chart's dot.
static Value *add_chart(Engine *engine, const Chart *chart, Value *values, const Scope *parent) {
    Arena *arena = engine->arena;
    Text name = chart_name(chart);
    Scope *scope = ARENA_NEW(arena, Scope);
    *scope = (Scope){.dot = value_new_map(arena), .values = values, .path = name};
    if (parent) {
        scope->path = text_format(arena, "%.*s/charts/%.*s", TEXT_ARG(parent->path), TEXT_ARG(name));
        scope->prefix = text_format(arena, "%.*s%.*s.", TEXT_ARG(parent->prefix), TEXT_ARG(name));
    }
    scope->base_path = path_join(arena, scope->path, TEXT("templates"));
    Value *metadata = metadata_for_templates(arena, chart->metadata);
    value_set(arena, metadata, "IsRoot", template_boolean(!parent));
    Value *subcharts = value_new_map(arena);
    for (size_t index = 0; index < chart->subcharts.count; index++) {
        const Chart *subchart = chart->subcharts.items[index];
        value_put(arena, subcharts, chart_name(subchart),
                  add_chart(engine, subchart, value_get(values, chart_name(subchart)), scope));
    }
    value_set(arena, scope->dot, "Values", values);
    value_set(arena, scope->dot, "Release", engine->release);
    value_set(arena, scope->dot, "Chart", metadata);
    value_set(arena, scope->dot, "Capabilities", engine->capabilities);
    value_set(arena, scope->dot, "Files", files_for_templates(arena, &chart->files));
    value_set(arena, scope->dot, "Subcharts", subcharts);
    add_jobs(engine, chart, scope);
    return scope->dot;
}

// The deepest first, and backwards by name, so that the definitions of the top chart win.
static int compare_jobs(const void *left_job, const void *right_job) {
    const Job *left = left_job;
    const Job *right = right_job;
    if (left->depth != right->depth) {
        return left->depth > right->depth ? -1 : 1;
    }
    return text_compare(right->name, left->name);
}

static int compare_files(const void *left, const void *right) {
    return text_compare(((const RenderedFile *)left)->name, ((const RenderedFile *)right)->name);
}

// Of two subcharts with one name, Helm keeps the templates of the later.
static void drop_shadowed_jobs(Engine *engine) {
    size_t kept = 0;
    for (size_t index = 0; index < engine->jobs.count; index++) {
        Job job = engine->jobs.items[index];
        kept -= kept && text_equal(engine->jobs.items[kept - 1].name, job.name);
        engine->jobs.items[kept++] = job;
    }
    engine->jobs.count = kept;
}

static void parse_jobs(Engine *engine) {
    TemplateSource *sources = arena_allocate(engine->arena, engine->jobs.count, sizeof(TemplateSource));
    for (size_t index = 0; index < engine->jobs.count; index++) {
        sources[index] = (TemplateSource){engine->jobs.items[index].name, engine->jobs.items[index].file};
    }
    template_parse_all(engine->set, sources, engine->jobs.count);
    for (size_t index = 0; index < engine->jobs.count; index++) {
        const Error *error = sources[index].error;
        if (error) {
            Complaint complaint = {.message = text_of(error->message), .location = error->location};
            VECTOR_PUSH(engine->arena, &engine->state.rendering->complaints, complaint);
        }
    }
}

// A subchart's values are one map, which is a common.Values to the subchart and a plain map to its parent.
// So is its dot, which the parent finds in .Subcharts.
static void mark_as_running(const Scope *scope, bool running) {
    scope->dot->flavor = running ? FLAVOR_VALUES : FLAVOR_PLAIN;
    scope->values->flavor = scope->dot->flavor;
}

// False where it is pointless to run more.
static bool run_job(Engine *engine, const Job *job) {
    Arena *arena = engine->arena;
    Rendering *rendering = engine->state.rendering;
    Value *about = value_new_map(arena);
    about->flavor = FLAVOR_VALUES;
    value_set_text(arena, about, "Name", job->name);
    value_set_text(arena, about, "BasePath", job->scope->base_path);
    value_set(arena, job->scope->dot, "Template", about);
    engine->state.prefix = job->scope->prefix;

    size_t complaints_before = rendering->complaints.count;
    RenderedFile file = {.name = job->name, .template = job->file};
    Error error;
    mark_as_running(job->scope, true);
    bool succeeded = template_render(engine->set, job->name, job->scope->dot, &file.output, &error);
    mark_as_running(job->scope, false);
    if (succeeded) {
        file.output.text = functions_without_no_value(arena, file.output.text);
        VECTOR_PUSH(arena, &rendering->files, file);
        return true;
    }
    // After `required` or `fail` has spoken, an error in the same file is only a consequence.
    const TemplateFault *fault = template_fault(engine->set);
    bool cannot_look_up = engine->state.renderer->lookups->failed;
    if (rendering->complaints.count == complaints_before || cannot_look_up) {
        Complaint complaint = {COMPLAINT_BROKEN, text_copy(arena, fault->message),
                               functions_setting_name(arena, &engine->state, fault->nil_path),
                               fault->location, fault->stack};
        VECTOR_PUSH(arena, &rendering->complaints, complaint);
    }
    return !fault->over_limit && !cannot_look_up;
}

static TemplateSet *new_template_set(Arena *arena, RenderState *state) {
    static const TemplateFunction *const real[] = {TEMPLATE_SPRIG, TEMPLATE_FORMATS, helm_functions, NULL};
    static const TemplateFunction *const repeatable[] = {TEMPLATE_SPRIG, TEMPLATE_FORMATS, helm_functions,
                                                         helm_stand_ins, NULL};
    static const TemplateType *const types[] = {
        [FLAVOR_VALUES - FLAVOR_NAMED] = &helm_values_type,
        [FLAVOR_FILES - FLAVOR_NAMED] = &helm_files_type,
        [FLAVOR_VERSION_SET - FLAVOR_NAMED] = &helm_version_set_type,
    };
    return template_set_new(arena,
                            &(TemplateOptions){.functions = state->renderer->stand_in ? repeatable : real,
                                               .types = types,
                                               .missing_key_zero = true,
                                               .record_reads = state->renderer->record_reads,
                                               .context = state});
}

Rendering render_chart(Arena *arena, const Renderer *renderer, const Chart *chart, Value *values) {
    Rendering rendering = {0};
    Engine engine = {.arena = arena,
                     .release = release_for_templates(arena, renderer),
                     .capabilities = capabilities_for_templates(arena, &renderer->capabilities),
                     .state = {renderer, &rendering}};
    engine.set = new_template_set(arena, &engine.state);
    rendering.set = engine.set;
    add_chart(&engine, chart, values, NULL);
    VECTOR_SORT(&engine.jobs, compare_jobs);
    drop_shadowed_jobs(&engine);
    parse_jobs(&engine);
    bool going = !rendering.complaints.count;
    for (size_t index = 0; going && index < engine.jobs.count; index++) {
        going = is_partial(engine.jobs.items[index].name) || run_job(&engine, &engine.jobs.items[index]);
    }
    VECTOR_SORT(&rendering.files, compare_files);
    return rendering;
}
