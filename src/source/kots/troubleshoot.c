// A release's troubleshoot.sh documents. Preflights are run; the others are kept for `support`.
#include "source/kots/application.h"

#include "base/codec.h"
#include "value/path.h"
#include "value/yaml.h"

static Location place_of_holder(const SourceFile *file, uint32_t line) {
    (void)line;
    return value_location(file->origin_context);
}

static void add_text(Application *application, const Value *node, bool encoded, Values *specs) {
    Arena *arena = application->arena;
    Text text = value_text(node);
    if (encoded && !base64_decode(arena, text, &text)) {
        return;
    }
    SourceFile *file = source_file_new(arena, TEXT(""), text);
    file->sensitive = true;
    file->origin_context = (void *)node;
    file->origin = place_of_holder;
    Error error;
    if (!yaml_parse_file(arena, file, specs, NULL, &error)) {
        findings_add(application->findings, "preflight", SEVERITY_WARNING,
                     "this troubleshoot.sh document is not used: %s", error.message)
            ->location = value_location(node);
    }
}

// A chart cannot hold such documents as objects, so it wraps them in a labelled Secret or ConfigMap.
static void add_wrapped(Application *application, const Release *release, Values *specs) {
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        if (!object_is(object, "Secret ConfigMap") ||
            !(object_label(object->value, "troubleshoot.sh/kind").length ||
              object_label(object->value, "troubleshoot.io/kind").length)) {
            continue;
        }
        Values texts = value_select(application->arena, object->value, "stringData.*");
        Values data = value_select(application->arena, object->value, "data.*");
        for (size_t position = 0; position < texts.count + data.count; position++) {
            bool is_data = position >= texts.count;
            add_text(application, is_data ? data.items[position - texts.count] : texts.items[position],
                     is_data && object_is(object, "Secret"), specs);
        }
    }
}

static void run_preflight(Application *application, const Value *spec, Texts *not_run) {
    Arena *arena = application->arena;
    Values analyzers = value_select(arena, spec, "spec.analyzers[*]");
    bool on_hosts = text_is(value_text_at(spec, "kind"), "HostPreflight");
    for (size_t index = 0; index < analyzers.count; index++) {
        for (size_t position = 0; position < value_member_count(analyzers.items[index]); position++) {
            Member analyzer = analyzers.items[index]->members[position];
            Text title = value_text_at(analyzer.value, "checkName");
            bool excluded = false;
            Error error = {"needs to run on the hosts"};
            kots_boolean(value_at(analyzer.value, "exclude"), &excluded);
            if (!excluded && (on_hosts || !kots_analyze(application, analyzer.key, analyzer.value, &error))) {
                VECTOR_PUSH(arena, not_run,
                            text_format(arena, "%.*s%s%.*s%s: %s", TEXT_ARG(analyzer.key),
                                        title.length ? " \"" : "", TEXT_ARG(title), title.length ? "\"" : "",
                                        error.message));
            }
        }
    }
}

void kots_use_troubleshoot_specs(Application *application, const Releases *charts) {
    Arena *arena = application->arena;
    Values specs = {0};
    for (size_t index = 0; index < application->rendered.count; index++) {
        VECTOR_PUSH(arena, &specs, application->rendered.items[index]);
    }
    for (size_t index = 0; index <= charts->count; index++) {
        add_wrapped(application, index < charts->count ? charts->items[index] : application->head, &specs);
    }
    Value *support = value_new_list(arena);
    Texts not_run = application->request->probe ? application->checks_not_run : (Texts){0};
    for (size_t index = 0; index < specs.count; index++) {
        Value *spec = specs.items[index];
        if (kots_is_kind(spec, "troubleshoot.sh", "SupportBundle Collector Redactor")) {
            value_push(arena, support, spec);
        } else if (application->request->probe &&
                   kots_is_kind(spec, "troubleshoot.sh", "Preflight HostPreflight")) {
            run_preflight(application, spec, &not_run);
        }
    }
    value_set(arena, application->state, "support", support);
    if (not_run.count) {
        findings_add(application->findings, "preflight", SEVERITY_NOTE,
                     "%zu of the release's preflight checks %s not run", not_run.count,
                     not_run.count == 1 ? "was" : "were")
            ->evidence = not_run;
    }
}
