#include "source/helm/helm.h"

#include "source/helm/carry.h"
#include "source/helm/coalesce.h"
#include "source/helm/dependencies.h"
#include "source/helm/download.h"
#include "source/helm/faults.h"
#include "source/helm/locate.h"
#include "source/helm/post_render.h"
#include "source/helm/print.h"
#include "source/helm/probe/probe.h"
#include "source/helm/values.h"

typedef struct Loading {
    Arena *arena;
    const SourceRequest *request;
    const ChartOptions *options;
    const Release *previous; // only if it is a chart's
    Release *release;
    Findings *findings;
    Error *error;
    const Chart *original;  // as it was loaded
    Value *given;           // by this command
    const Chart *effective; // with the old defaults, under --reuse-values
    const Chart *chart;     // with its dependencies resolved
    Value *values;
    ChartFiles definitions;
    Renderer renderer;
    Rendering rendering;
} Loading;

typedef enum Outcome {
    OUTCOME_DONE,
    OUTCOME_FAULTY, // there are findings that say why
    OUTCOME_FAILED, // there is an error
} Outcome;

static bool recognises(const SourceRequest *request) {
    return locate_is_chart(request->chart ? request->chart : &(ChartOptions){0}, request->path);
}

// An error with a place in the user's files is a fault in the release.
static Outcome from_error(const Loading *loading, const char *rule) {
    if (!loading->error->location.file) {
        return OUTCOME_FAILED;
    }
    Finding *finding = findings_add(loading->findings, rule, SEVERITY_ERROR, "%s", loading->error->message);
    finding->location = location_resolve(loading->error->location);
    return OUTCOME_FAULTY;
}

// `helm template` prints any YAML, whether or not it is an object.
static void soften_for_printing(const Loading *loading, size_t first_finding) {
    for (size_t index = first_finding; loading->options->print_only && index < loading->findings->count;
         index++) {
        loading->findings->items[index]->severity = SEVERITY_WARNING;
    }
}

static Outcome read_inputs(Loading *loading) {
    loading->original =
        locate_chart(loading->arena, loading->options, loading->request->path, loading->error);
    if (loading->original) {
        loading->given =
            values_from_options(loading->arena, loading->options, loading->findings, loading->error);
    }
    return loading->given ? OUTCOME_DONE : from_error(loading, "syntax");
}

static Outcome merge_values(Loading *loading) {
    Arena *arena = loading->arena;
    CarryOver rule = loading->options->carry_over;
    Value *config = values_carried_over(arena, loading->given, loading->previous, rule);
    bool reuses = loading->previous && rule == CARRY_EVERYTHING;
    loading->effective =
        reuses ? values_reused(arena, loading->original, loading->previous) : loading->original;
    loading->release->config = config;
    loading->chart = dependencies_resolve(arena, loading->effective, config, loading->error);
    loading->values =
        loading->chart ? coalesce_chart(arena, loading->chart, config, NULLS_DELETE, loading->error) : NULL;
    if (!loading->values) {
        return from_error(loading, "values-type");
    }
    carry_note_left_out(loading->options->cargo, loading->original, loading->chart);
    loading->release->chart = chart_to_record(arena, loading->chart, !loading->options->print_only);
    faults_check_shapes(arena, loading->chart, config, loading->findings);
    return OUTCOME_DONE;
}

static Outcome add_definitions(Loading *loading) {
    const ChartOptions *options = loading->options;
    Release *release = loading->release;
    if (options->print_only ? !options->include_crds : options->skip_crds) {
        return OUTCOME_DONE;
    }
    size_t first_finding = loading->findings->count;
    loading->definitions = manifests_definition_files(loading->arena, loading->chart);
    for (size_t index = 0; index < loading->definitions.count; index++) {
        release_add_file(release, loading->definitions.items[index].source, loading->findings);
    }
    for (size_t index = 0; index < release->objects.count; index++) {
        release->objects.items[index]->role = ROLE_DEFINITION;
    }
    soften_for_printing(loading, first_finding);
    return OUTCOME_DONE;
}

static Outcome prepare_renderer(Loading *loading) {
    const SourceRequest *request = loading->request;
    Lookups *lookups = ARENA_NEW(loading->arena, Lookups);
    *lookups = (Lookups){request, {.arena = loading->arena}};
    loading->renderer = (Renderer){.name = loading->release->name,
                                   .namespace = loading->release->namespace,
                                   .revision = request->revision ? request->revision : 1,
                                   .is_upgrade = (request->previous && !request->previous->never_deployed) ||
                                                 loading->options->is_upgrade,
                                   .lookups = lookups};
    Capabilities *capabilities = &loading->renderer.capabilities;
    if (!capabilities_gather(loading->arena, request, &loading->release->objects, capabilities,
                             loading->error)) {
        return OUTCOME_FAILED;
    }
    faults_check_kube_version(loading->chart, capabilities, !loading->options->print_only, loading->findings);
    return OUTCOME_DONE;
}

// Renders also after the schema has refused the values, to find what else is missing.
static Outcome render(Loading *loading) {
    Arena *arena = loading->arena;
    Table reported = {.arena = arena};
    bool valid = loading->options->skip_schema_validation ||
                 faults_check_schemas(arena, loading->chart, loading->values, &reported, loading->findings);
    Rendering *rendering = &loading->rendering;
    *rendering = render_chart(arena, &loading->renderer, loading->chart, loading->values);
    if (loading->renderer.lookups->failed && rendering->complaints.count) {
        const Complaint *last = &rendering->complaints.items[rendering->complaints.count - 1];
        error_set_at(loading->error, last->location, "%.*s", TEXT_ARG(last->message));
        return OUTCOME_FAILED;
    }
    if (rendering->complaints.count) {
        faults_report_complaints(arena, rendering, loading->release->config, &reported, loading->findings);
    }
    return valid && !rendering->complaints.count ? OUTCOME_DONE : OUTCOME_FAULTY;
}

static Outcome add_manifests(Loading *loading) {
    Arena *arena = loading->arena;
    const ChartOptions *options = loading->options;
    Release *release = loading->release;
    size_t first_finding = loading->findings->count;
    Manifests manifests = manifests_split(arena, &loading->rendering);
    bool valid = manifests_parse(arena, &manifests, loading->findings);
    if (valid && options->post_renderer.length) {
        if (!post_render(arena, options, &manifests, loading->error)) {
            return OUTCOME_FAILED;
        }
        loading->findings->count = first_finding;
        valid = manifests_parse(arena, &manifests, loading->findings);
    }
    if (!valid) {
        return OUTCOME_FAULTY;
    }
    manifests_add_objects(&manifests, release, loading->findings);
    soften_for_printing(loading, first_finding);
    if (!options->print_only) {
        release->manifest = print_manifest(arena, &manifests);
        release->notes =
            print_notes(arena, &loading->rendering, chart_name(loading->chart), options->subchart_notes);
        return OUTCOME_DONE;
    }
    return print_template_output(arena, options, &loading->definitions, &manifests, &release->rendered,
                                 loading->error)
               ? OUTCOME_DONE
               : OUTCOME_FAILED;
}

static void run_probes(const Loading *loading) {
    Release *release = loading->release;
    release->probes = ARENA_NEW(loading->arena, ReleaseProbes);
    *release->probes = (ReleaseProbes){loading->original, .generated = {.arena = loading->arena}};
    if (!loading->request->probe || !loading->rendering.set) {
        return;
    }
    release_resolve(release, loading->request->discovery);
    Probe probe = {release,           loading->previous,  loading->options,   loading->renderer,
                   loading->original, loading->effective, &loading->rendering};
    probe.renderer.stand_in = 'a';
    probe.renderer.time = time_now();
    if (!release->incomplete && loading->renderer.is_upgrade) {
        probe_generated_secrets(&probe);
    }
    if (loading->previous) {
        probe_values_drift(&probe);
    }
    if (!release->incomplete) {
        probe_retyped_values(&probe, loading->findings);
    }
}

static bool load(Arena *arena, const SourceRequest *given_request, Releases *releases, Findings *findings,
                 Error *error) {
    static Outcome (*const steps[])(Loading *) = {read_inputs,      merge_values, add_definitions,
                                                  prepare_renderer, render,       add_manifests};
    SourceRequest request = *given_request;
    ChartOptions *options = ARENA_NEW(arena, ChartOptions);
    *options = request.chart ? *request.chart : *options;
    options->cargo = request.cargo;
    request.chart = options;
    Release *release = release_new(arena, text_or(request.name, TEXT("release-name")),
                                   text_or(request.namespace, TEXT("default")), RELEASE_CHART);
    if (!release_name_check(release->name, error)) {
        return false;
    }
    release->source = download_describe(arena, request.path);
    bool follows_chart = request.previous && request.previous->format == RELEASE_CHART;
    Loading loading = {arena,   &request, request.chart, follows_chart ? request.previous : NULL,
                       release, findings, error};
    Outcome outcome = OUTCOME_DONE;
    for (size_t index = 0; index < COUNT_OF(steps) && outcome == OUTCOME_DONE; index++) {
        outcome = steps[index](&loading);
    }
    if (outcome == OUTCOME_FAILED) {
        return false;
    }
    release->incomplete = release->incomplete || outcome == OUTCOME_FAULTY;
    run_probes(&loading);
    VECTOR_PUSH(arena, releases, release);
    return true;
}

const SourceKind helm_source = {recognises, load, .carries_itself = true};
