#include "source/kots/application.h"

#include "source/helm/options.h"

static void render_files(Application *application) {
    for (size_t index = 0; index < application->files.count; index++) {
        KotsFile file = application->files.items[index];
        const SourceFile *rendered =
            file.source ? kots_render(application, file.name, kots_expand(application, file.source)) : NULL;
        if (rendered) {
            kots_add_file(application, rendered);
        }
    }
}

static bool read_application(Application *application, Releases *charts, Error *error) {
    if (!kots_read_files(application, error) || !kots_read_settings(application, error)) {
        return false;
    }
    kots_check_required_releases(application);
    application->memory_start = arena_size(application->arena);
    kots_resolve_config(application);
    // With a setting missing, each place that uses it would be reported as well.
    if (application->head->incomplete) {
        return true;
    }
    render_files(application);
    if (!kots_load_charts(application, charts, error)) {
        return false;
    }
    kots_add_surroundings(application, charts);
    kots_use_troubleshoot_specs(application, charts);
    return true;
}

// Other flags, such as --no-hooks, go to each of its charts.
static bool has_flags_for_one_chart(const ChartOptions *options) {
    size_t count = options->value_files.count + options->show_only.count + options->version.length +
                   options->repository.length + options->post_renderer.length;
    for (size_t form = 0; form < SETTING_FORM_COUNT; form++) {
        count += options->settings[form].count;
    }
    return count || options->carry_over != CARRY_UNLESS_GIVEN;
}

static bool load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    if (request->chart && has_flags_for_one_chart(request->chart)) {
        return error_set(
            error,
            "%.*s is a KOTS release, which takes its settings from --config-values, and not from flags such as -f and --set",
            TEXT_ARG(request->path));
    }
    Table empty = {.arena = arena};
    Application application = {.arena = arena,
                               .request = request,
                               .findings = findings,
                               .head =
                                   release_new(arena, request->name, request->namespace, RELEASE_MANIFESTS),
                               .state = value_new_map(arena),
                               .items = empty,
                               .calls = empty,
                               .unlicensed = empty,
                               .key_pairs = empty,
                               .lookups = {request, empty}};
    application.head->config = application.state;
    value_set(arena, application.state, "leads", value_new_boolean(arena, true));
    Releases charts = {0};
    if (!read_application(&application, &charts, error)) {
        return false;
    }
    kots_report_missing_license(&application);
    for (size_t index = 0; index < charts.count; index++) {
        VECTOR_PUSH(arena, releases, charts.items[index]);
    }
    VECTOR_PUSH(arena, releases, application.head);
    return true;
}

const SourceKind kots_source = {kots_is_release, load};
