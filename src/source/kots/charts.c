// Each HelmChart becomes a release of the Helm source.
#include "source/kots/application.h"

#include "base/archive.h"
#include "source/helm/coalesce.h"
#include "source/helm/helm.h"

typedef VECTOR(Chart *) Charts;

static Text release_name(const Value *document) {
    Text name = text_or(value_text_at(document, "spec.releaseName"),
                        value_text_at(document, "spec.chart.releaseName"));
    return text_or(name, value_text_at(document, "spec.chart.name"));
}

static int64_t weight_of(const Value *document) {
    return value_integer_at(document, "spec.weight", 0);
}

static int compare_documents(const void *left_item, const void *right_item) {
    const Value *left = *(Value *const *)left_item;
    const Value *right = *(Value *const *)right_item;
    if (weight_of(left) != weight_of(right)) {
        return weight_of(left) < weight_of(right) ? -1 : 1;
    }
    return text_compare(value_text_at(left, "spec.chart.name"), value_text_at(right, "spec.chart.name"));
}

static bool is_old_form(const Value *document) {
    return text_is(value_text_at(document, "apiVersion"), "kots.io/v1beta1");
}

static bool say_the_same(const Value *left, const Value *right) {
    static const char *const paths[] = {"spec.chart", "spec.namespace", "spec.exclude", "spec.values",
                                        "spec.optionalValues"};
    bool same = true;
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        same &= value_equal(value_at(left, paths[index]), value_at(right, paths[index]));
    }
    return same;
}

// A release may carry both forms, for old and new versions of KOTS.
static bool is_superseded(const Application *application, size_t position) {
    const Value *document = application->rendered.items[position];
    for (size_t index = 0; index < application->rendered.count; index++) {
        const Value *other = application->rendered.items[index];
        if (kots_is_kind(other, "kots.io", "HelmChart") &&
            text_equal(release_name(other), release_name(document)) &&
            (is_old_form(document) == is_old_form(other) ? index > position && say_the_same(document, other)
                                                         : is_old_form(document))) {
            return true;
        }
    }
    return false;
}

// False where it is absent or empty.
static bool condition(Application *application, const Value *map, const char *key) {
    const Value *value = value_at(map, key);
    bool truth = false;
    if (!value_is_empty(value) && !kots_boolean(value, &truth)) {
        kots_fault(application, "syntax", value, "%s is neither true nor false in this HelmChart", key);
    }
    return truth;
}

static const Value *values_in(Application *application, const Value *map) {
    const Value *values = value_at(map, "values");
    if (value_is(values, VALUE_MAP)) {
        return values;
    }
    if (!value_is_empty(values)) {
        kots_fault(application, "values-type", values, "a HelmChart's values are %s, not a map",
                   value_kind_name(values));
    }
    return value_new_map(application->arena);
}

static Value *merged_values(Application *application, const Value *spec) {
    Arena *arena = application->arena;
    Value *values = value_copy(arena, values_in(application, spec));
    const Value *optional = value_at(spec, "optionalValues");
    for (size_t index = 0; index < value_length(optional); index++) {
        if (!condition(application, optional->items[index], "when")) {
            continue;
        }
        const Value *more = value_copy(arena, values_in(application, optional->items[index]));
        if (condition(application, optional->items[index], "recursiveMerge")) {
            values = coalesce_overlay(arena, values, more);
            continue;
        }
        for (size_t position = 0; position < more->count; position++) {
            value_put(arena, values, more->members[position].key, more->members[position].value);
        }
    }
    coalesce_numbers_to_floats(values);
    return values;
}

// Waiting and timeouts are for the command line to settle, so those flags change nothing here.
static void read_flags(Application *application, const Value *flags, ChartOptions *options) {
    static const char *const settings[] = {"--set-json", "--set", "--set-string"};
    for (size_t index = 0; index < value_length(flags); index++) {
        const Value *node = flags->items[index];
        Text flag;
        Text argument;
        bool joined = text_cut(value_text(node), TEXT("="), &flag, &argument);
        if (!joined &&
            text_among(flag, "--set --set-string --set-json --timeout --history-max --description")) {
            argument = value_text(value_item(flags, ++index));
        }
        for (size_t form = 0; form < COUNT_OF(settings); form++) {
            if (text_is(flag, settings[form])) {
                VECTOR_PUSH(application->arena, &options->settings[form], argument);
            }
        }
        bool on = !text_is(argument, "false");
        options->skip_crds |= on && text_is(flag, "--skip-crds");
        options->no_hooks |= on && text_is(flag, "--no-hooks");
        options->skip_schema_validation |= on && text_is(flag, "--skip-schema-validation");
        if (text_starts_with(flag, TEXT("-")) &&
            !text_among(
                flag, "--set --set-string --set-json --skip-crds --no-hooks --skip-schema-validation --wait "
                      "--wait-for-jobs --create-namespace --install --debug --reset-values")) {
            findings_add(
                application->findings, "syntax", SEVERITY_NOTE,
                "the Helm flag %.*s is not taken from a HelmChart; give it to refit apply if you want it",
                TEXT_ARG(flag))
                ->location = value_location(node);
        }
    }
}

// KOTS also takes an archive whose paths start with "./CHART/", which Helm does not.
static Chart *read_chart(Arena *arena, const SourceFile *file, size_t *budget, Error *error) {
    if (!file->content.length) {
        return chart_from_folder(arena, file->path, false, budget, error);
    }
    size_t spare = *budget;
    Chart *chart = chart_from_archive(arena, file->path, file->content, budget, error);
    ArchiveEntries entries = {0};
    Error ignored;
    Text repacked;
    if (chart || !archive_read(arena, file->content, &spare, &entries, &ignored)) {
        return chart;
    }
    for (size_t index = 0; index < entries.count; index++) {
        entries.items[index].path = text_without_prefix(entries.items[index].path, TEXT("./"));
    }
    return archive_write(arena, &entries, &repacked, &ignored)
               ? chart_from_archive(arena, file->path, repacked, budget, &ignored)
               : NULL;
}

// A release may hold other archives, so one that is no chart matters only if a chart is then missing.
static Charts read_charts(Application *application, Texts *remarks) {
    Arena *arena = application->arena;
    Charts charts = {0};
    size_t budget = LIMIT_VALUES_BYTES;
    for (size_t index = 0; index < application->archives.count; index++) {
        const SourceFile *file = application->archives.items[index].source;
        size_t allowed = budget < LIMIT_CHART_BYTES ? budget : LIMIT_CHART_BYTES;
        size_t left = allowed;
        Error error;
        Chart *chart = read_chart(arena, file, &left, &error);
        budget -= allowed - left;
        if (chart) {
            VECTOR_PUSH(arena, &charts, chart);
        }
        VECTOR_PUSH(
            arena, remarks,
            chart ? text_format(arena, "%.*s is %.*s %.*s", TEXT_ARG(file->path), TEXT_ARG(chart_name(chart)),
                                TEXT_ARG(value_text_at(chart->metadata, "version")))
                  : text_format(arena, "%.*s cannot be read: %s", TEXT_ARG(file->path), error.message));
    }
    return charts;
}

static Chart *find_chart(Application *application, const Charts *charts, const Texts *remarks,
                         const Value *document) {
    Text name = value_text_at(document, "spec.chart.name");
    Text version = kots_scalar(application->arena, value_at(document, "spec.chart.chartVersion"));
    for (size_t index = 0; index < charts->count; index++) {
        Chart *chart = charts->items[index];
        if (text_equal(chart_name(chart), name) &&
            text_equal(value_text_at(chart->metadata, "version"), version)) {
            return chart;
        }
    }
    Finding *finding =
        kots_fault(application, "syntax", value_at(document, "spec.chart"),
                   "the release does not hold the chart %.*s %.*s", TEXT_ARG(name), TEXT_ARG(version));
    finding->evidence = *remarks;
    finding_set_fix(finding, "put its archive into the release, or correct the name and chartVersion");
    return NULL;
}

static bool find_previous(const Application *application, SourceRequest *request, Error *error) {
    request->previous =
        releases_find(request->previous_graph, request->name, request->namespace, RELEASE_CHART);
    request->revision = request->previous ? 2 : 1;
    if (!application->request->histories) {
        return true;
    }
    const History *history =
        histories_get(request->histories, request->name, request->namespace, RELEASE_CHART, error);
    if (history) {
        request->previous = history->previous;
        request->revision = history_last(history) ? history_last(history)->revision + 1 : 1;
    }
    return history != NULL;
}

static void drop_hooks(Objects *objects) {
    size_t kept = 0;
    for (size_t index = 0; index < objects->count; index++) {
        if (objects->items[index]->role != ROLE_HOOK) {
            objects->items[kept++] = objects->items[index];
        }
    }
    objects->count = kept;
}

static bool load_chart(Application *application, const Value *document, Chart *chart, Releases *releases,
                       Error *error) {
    const ChartOptions *outer = application->request->chart;
    ChartOptions *options = ARENA_NEW(application->arena, ChartOptions);
    *options = (ChartOptions){.loaded = chart,
                              .values = merged_values(application, value_at(document, "spec")),
                              .carry_over = CARRY_NOTHING,
                              .print_only = outer && outer->print_only};
    read_flags(application, value_at(document, "spec.helmUpgradeFlags"), options);
    options->include_crds = !options->skip_crds;
    SourceRequest request = *application->request;
    request.chart = options;
    request.name = release_name(document);
    request.namespace =
        text_or(value_text_at(document, "spec.namespace"), text_or(request.namespace, TEXT("default")));
    if (releases_find(releases, request.name, request.namespace, RELEASE_CHART)) {
        finding_set_fix(kots_fault(application, "duplicate-object", document,
                                   "two HelmCharts make the release %.*s/%.*s", TEXT_ARG(request.namespace),
                                   TEXT_ARG(request.name)),
                        "give one of them another releaseName");
        return true;
    }
    if (!release_name_check(request.name, error)) {
        kots_fault(application, "syntax", document, "%s", error->message);
        return true;
    }
    if (!find_previous(application, &request, error) ||
        !helm_source.load(application->arena, &request, releases, application->findings, error)) {
        return error_wrap(error, "the chart %.*s", TEXT_ARG(request.name));
    }
    if (options->no_hooks) {
        drop_hooks(&releases->items[releases->count - 1]->objects);
    }
    return true;
}

bool kots_load_charts(Application *application, Releases *charts, Error *error) {
    Arena *arena = application->arena;
    Values documents = {0};
    for (size_t index = 0; index < application->rendered.count; index++) {
        Value *document = application->rendered.items[index];
        if (kots_is_kind(document, "kots.io", "HelmChart") && !is_superseded(application, index) &&
            !condition(application, value_at(document, "spec"), "exclude")) {
            VECTOR_PUSH(arena, &documents, document);
        }
    }
    VECTOR_SORT(&documents, compare_documents);
    Texts remarks = {0};
    Charts available = documents.count ? read_charts(application, &remarks) : (Charts){0};
    Texts lighter = {0};
    for (size_t index = 0; index < documents.count; index++) {
        const Value *document = documents.items[index];
        bool heavier = index && weight_of(document) > weight_of(documents.items[index - 1]);
        while (heavier && lighter.count < charts->count) {
            Text name = charts->items[lighter.count]->name;
            VECTOR_PUSH(arena, &lighter, name);
        }
        size_t count = charts->count;
        Chart *chart = find_chart(application, &available, &remarks, document);
        if (chart && !load_chart(application, document, chart, charts, error)) {
            return false;
        }
        for (size_t need = 0; charts->count > count && need < lighter.count; need++) {
            VECTOR_PUSH(arena, &charts->items[count]->needs, lighter.items[need]);
        }
    }
    return true;
}
