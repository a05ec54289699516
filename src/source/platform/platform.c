#include "source/platform/assembly.h"

#include "base/file.h"
#include "kube/platform.h"
#include "source/kots/kots.h"
#include "source/manifests/kustomize.h"
#include "source/platform/lock_file.h"
#include "value/yaml.h"

static bool has_usual_name(Text path) {
    return text_equal_fold(path_name(path), TEXT("refit.yaml")) ||
           text_equal_fold(path_name(path), TEXT("refit.yml"));
}

// A file of that name may also be the manifests that run refit in a cluster.
static bool defines_platform(Text path) {
    SCRATCH(scratch);
    SourceFile file = {.path = path};
    Error ignored;
    if (file_kind(path) != FILE_REGULAR || kustomize_is_file(path) ||
        !file_map(scratch, path, &file.content, &ignored)) {
        return false;
    }
    if (!has_usual_name(path) &&
        (file.content.length > MEBIBYTE || !text_contains(file.content, TEXT("components")))) {
        return false;
    }
    const Value *document = yaml_parse_first(scratch, &file, &ignored);
    bool is_object = value_at(document, "apiVersion") || value_at(document, "kind");
    bool has_components = value_at(document, "components") != NULL;
    return has_usual_name(path) ? has_components || !is_object : has_components && !is_object;
}

Text platform_file(Arena *arena, Text path) {
    if (file_kind(path) != FILE_FOLDER) {
        return defines_platform(path) ? path : TEXT("");
    }
    Text rest = file_kind(path_join(arena, path, TEXT("Chart.yaml"))) == FILE_MISSING
                    ? TEXT("refit.yaml refit.yml")
                    : TEXT("");
    for (Text name; text_next(&rest, ' ', &name);) {
        Text file = definition_beside(arena, path, name);
        if (defines_platform(file)) {
            return file;
        }
    }
    return TEXT("");
}

static bool recognises(const SourceRequest *request) {
    SCRATCH(scratch);
    return platform_file(scratch, request->path).length != 0;
}

static bool check_flags(Assembly *assembly) {
    const ChartOptions *chart = assembly->chart;
    if (chart->version.length || chart->repository.length || chart->show_only.count) {
        return error_set(assembly->error,
                         "%.*s is a platform: --version, --repo and --show-only are for one chart",
                         TEXT_ARG(assembly->file));
    }
    if (chart->access.password.length && !chart->access.pass_credentials) {
        return error_set(assembly->error,
                         "--password would go to the server of every component: log in to each with "
                         "`helm repo add` or `helm registry login`, or add --pass-credentials");
    }
    return true;
}

static bool check_kots_flags(const Assembly *assembly) {
    bool heeded = !assembly->request->kots || !assembly->request->kots->any_given ||
                  assembly->head->incomplete || assembly->request->is_earlier;
    for (size_t index = 0; index < assembly->components.count; index++) {
        heeded |= assembly->components.items[index]->kind == &kots_source;
    }
    return heeded ||
           error_set(assembly->error, "no component is a KOTS release, so flags such as --config-values "
                                      "would have no effect");
}

static Value *describe_component(const Assembly *assembly, const Component *component) {
    Arena *arena = assembly->arena;
    Value *entry = lock_file_pin(arena, component->pin);
    value_set_text(arena, entry, "release", component->release);
    value_set_text(arena, entry, "namespace", component->namespace);
    value_set(arena, entry, "chart", value_new_boolean(arena, component->options.loaded != NULL));
    value_set(arena, entry, "enabled", value_new_boolean(arena, component->enabled));
    return entry;
}

static void describe(const Assembly *assembly) {
    Arena *arena = assembly->arena;
    Value *platform = value_ensure_map(arena, assembly->head->config, "platform");
    Value *components = value_ensure_map(arena, platform, "components");
    for (size_t index = 0; index < assembly->components.count; index++) {
        const Component *component = assembly->components.items[index];
        value_put(arena, components, component->name, describe_component(assembly, component));
    }
    Text rest = TEXT("version versions");
    for (Text key; text_next(&rest, ' ', &key);) {
        if (value_get(assembly->definition, key)) {
            value_put(arena, platform, key, value_get(assembly->definition, key));
        }
    }
}

// The head of a KOTS release is a member here, so it names the charts that it leads, and the platform's head
// takes on what only a head is asked for.
static void adopt_head(const Assembly *assembly, const Component *component, Release *leader) {
    Arena *arena = assembly->arena;
    Texts followers = {0};
    for (size_t index = 0; index + 1 < component->releases.count; index++) {
        const Release *chart = component->releases.items[index];
        VECTOR_PUSH(arena, &followers, release_key(arena, chart->namespace, chart->name));
    }
    value_set(arena, leader->config, "followers", value_new_texts(arena, &followers));
    const Value *awaited = release_wish(leader, "awaited");
    Value *config = assembly->head->config;
    for (size_t index = 0; index < value_length(awaited); index++) {
        if (!value_at(config, "awaited")) {
            value_set(arena, config, "awaited", value_new_list(arena));
        }
        value_push(arena, value_at(config, "awaited"), awaited->items[index]);
    }
}

// For `update`: the version that was pinned is known, even where its objects are not.
static void stand_in(const Assembly *assembly, Component *component) {
    Arena *arena = assembly->arena;
    component->pin = value_get(assembly->pins, component->name);
    component->enabled = component->enabled && component->pin;
    component->releases.count = 0;
    if (component->pin) {
        Release *release = release_new(arena, component->release, component->namespace, RELEASE_MANIFESTS);
        release->incomplete = true;
        release->remembered = component->pin;
        VECTOR_PUSH(arena, &component->releases, release);
    }
}

static void add_members(Assembly *assembly, Releases *releases) {
    Arena *arena = assembly->arena;
    for (size_t index = 0; index < assembly->components.count; index++) {
        Component *component = assembly->components.items[index];
        if (assembly->options->pinning == PINS_FORMER && (component->faulty || !component->enabled)) {
            stand_in(assembly, component);
        }
        for (size_t position = 0; position < component->releases.count; position++) {
            Release *release = component->releases.items[position];
            if (releases_find(releases, release->name, release->namespace, release->format)) {
                assembly_fault(assembly, "duplicate-object", component->fields,
                               "two components make the release %s",
                               release_key(arena, release->namespace, release->name).data);
                continue;
            }
            if (release_leads(release)) {
                adopt_head(assembly, component, release);
            }
            assembly->head->incomplete |= release->incomplete;
            VECTOR_PUSH(arena, releases, release);
        }
    }
}

// Up to the choices, each stage builds on all of the one before. The others go on, to find every fault.
static bool assemble(Assembly *assembly, Releases *releases) {
    static bool (*const stages[])(Assembly *) = {check_flags, definition_read, site_override,
                                                 components_arrange, choices_make};
    for (size_t index = 0; index < COUNT_OF(stages); index++) {
        if (!stages[index](assembly)) {
            return false;
        }
        if (assembly->head->incomplete) {
            return true;
        }
    }
    if (!pins_locate(assembly) || !site_settle_values(assembly) || !members_load(assembly)) {
        return false;
    }
    pins_report_missing(assembly);
    add_members(assembly, releases);
    describe(assembly);
    return check_kots_flags(assembly);
}

static bool load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error) {
    static const PlatformOptions no_options;
    static const ChartOptions no_chart_options;
    Release *head =
        release_new(arena, request->name, text_or(request->namespace, TEXT("default")), RELEASE_MANIFESTS);
    head->config = value_new_map(arena);
    head->remembered = value_new_map(arena);
    Assembly assembly = {.arena = arena,
                         .request = request,
                         .options = request->platform ? request->platform : &no_options,
                         .chart = request->chart ? request->chart : &no_chart_options,
                         .findings = findings,
                         .error = error,
                         .file = platform_file(arena, request->path),
                         .head = head,
                         .previous = platform_components(request->previous) ? request->previous : NULL,
                         .by_name = {.arena = arena}};
    if (!assemble(&assembly, releases)) {
        return false;
    }
    VECTOR_PUSH(arena, releases, head);
    return true;
}

const SourceKind platform_source = {recognises, load, .carries_itself = true};
