// Each HelmChart becomes a release of the Helm source.
#include "source/kots/application.h"

#include "base/clock.h"
#include "source/helm/coalesce.h"
#include "source/helm/helm.h"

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

static void wish_for_time(Application *application, Text duration) {
    Milliseconds wanted = 0;
    if (duration_parse(duration, &wanted) && wanted > value_integer_at(application->state, "timeout", 0)) {
        value_set(application->arena, application->state, "timeout",
                  value_new_integer(application->arena, wanted));
    }
}

// refit always waits, installs and makes namespaces, so those flags change nothing here.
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
        if (text_is(flag, "--timeout")) {
            wish_for_time(application, argument);
        }
        bool on = !text_is(argument, "false");
        options->skip_crds |= on && text_is(flag, "--skip-crds");
        options->no_hooks |= on && text_is(flag, "--no-hooks");
        options->skip_schema_validation |= on && text_is(flag, "--skip-schema-validation");
        if (text_starts_with(flag, TEXT("-")) &&
            !text_among(
                flag, "--set --set-string --set-json --skip-crds --no-hooks --skip-schema-validation --wait "
                      "--wait-for-jobs --create-namespace --install --debug --reset-values --timeout "
                      "--history-max --description")) {
            findings_add(
                application->findings, "syntax", SEVERITY_NOTE,
                "the Helm flag %.*s is not taken from a HelmChart; give it to refit apply if you want it",
                TEXT_ARG(flag))
                ->location = value_location(node);
        }
    }
}

static Chart *find_chart(Application *application, const Value *document) {
    const Value *named = value_at(document, "spec.chart");
    Text name = value_text_at(named, "name");
    Text version = kots_scalar(application->arena, value_at(named, "chartVersion"));
    Chart *chart = kots_chart(application, name, version);
    if (!chart) {
        Finding *finding =
            kots_fault(application, "syntax", named, "the release does not hold the chart %.*s %.*s",
                       TEXT_ARG(name), TEXT_ARG(version));
        finding->evidence = application->chart_remarks;
        finding_set_fix(finding, "put its archive into the release, or correct the name and chartVersion");
    } else if (!version.length) {
        Finding *finding =
            findings_add(application->findings, "syntax", SEVERITY_WARNING,
                         "the HelmChart of %.*s has no chartVersion, which KOTS needs", TEXT_ARG(name));
        finding->location = value_location(named);
        finding_set_fix(finding, "add chartVersion: %.*s",
                        TEXT_ARG(value_text_at(chart->metadata, "version")));
    }
    return chart;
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
    *options = outer ? *outer : (ChartOptions){0};
    options->loaded = kots_license_chart(application, chart);
    options->values = merged_values(application, value_at(document, "spec"));
    options->carry_over = CARRY_NOTHING;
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
    if (!source_find_previous(&request, RELEASE_CHART, error) ||
        !helm_source.load(application->arena, &request, releases, application->findings, error)) {
        return error_wrap(error, "the chart %.*s", TEXT_ARG(request.name));
    }
    Release *release = releases->items[releases->count - 1];
    if (options->no_hooks) {
        drop_hooks(&release->objects);
    }
    if (is_old_form(document) && kots_has_template(text_or(release->manifest, release->rendered))) {
        finding_set_fix(
            kots_fault(application, "syntax", document,
                       "the chart %.*s puts out KOTS templates, which refit does not render there",
                       TEXT_ARG(request.name)),
            "move them into the HelmChart's values");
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
    Texts lighter = {0};
    for (size_t index = 0; index < documents.count; index++) {
        const Value *document = documents.items[index];
        bool heavier = index && weight_of(document) > weight_of(documents.items[index - 1]);
        while (heavier && lighter.count < charts->count) {
            Text name = charts->items[lighter.count]->name;
            VECTOR_PUSH(arena, &lighter, name);
        }
        size_t count = charts->count;
        Chart *chart = find_chart(application, document);
        if (chart && !load_chart(application, document, chart, charts, error)) {
            return false;
        }
        for (size_t need = 0; charts->count > count && need < lighter.count; need++) {
            VECTOR_PUSH(arena, &charts->items[count]->needs, lighter.items[need]);
        }
    }
    return true;
}
