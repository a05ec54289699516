// Loads each component as the source that it is, and makes members of the graph of its releases.
#include "source/platform/assembly.h"

#include "base/parallel.h"
#include "kube/platform.h"
#include "source/helm/helm.h"
#include "source/kots/kots.h"
#include "source/mirrors.h"
#include "source/olm/olm.h"

static const KotsOptions *kots_options(const Assembly *assembly, const Component *component) {
    KotsOptions *options = ARENA_NEW(component->arena, KotsOptions);
    const KotsOptions *given = assembly->request->kots;
    Texts files = {0};
    const Cargo *cargo = assembly->request->cargo;
    Text rest = TEXT("configValues license");
    for (Text key; text_next(&rest, ' ', &key);) {
        Text path = value_text(value_get(component->fields, key));
        // Those that a packed platform names were left behind.
        if (path.length && !(cargo_is_at_site(cargo) && text_starts_with(path, cargo->folder))) {
            VECTOR_PUSH(component->arena, &files, path);
        }
    }
    for (size_t index = 0; given && index < given->settings_files.count; index++) {
        VECTOR_PUSH(component->arena, &files, given->settings_files.items[index]);
    }
    *options = given ? *given : *options;
    options->settings_files = files;
    options->any_given =
        value_at(component->fields, "configValues") || value_at(component->fields, "license");
    return options;
}

void members_prepare(const Assembly *assembly, Component *component) {
    ChartOptions *options = &component->options;
    *options = *assembly->chart;
    memset(options->settings, 0, sizeof(options->settings));
    options->any_given = false;
    options->value_files = (Texts){0};
    options->carry_over = CARRY_UNLESS_GIVEN;
    options->include_crds = !options->skip_crds;
    SourceRequest *request = &component->request;
    *request = *assembly->request;
    request->name = component->release;
    request->namespace = component->namespace;
    request->chart = options;
    request->kots = kots_options(assembly, component);
    request->platform = NULL;
    request->watched = text_or(value_text_at(component->fields, "watchNamespace"), request->watched);
    request->mirrors = assembly->mirrors;
}

static void refuse_field(Component *component, const char *field, const char *taker) {
    component_fault(component, "schema", field, "%.*s is no %s, so its %s would have no effect",
                    TEXT_ARG(component->name), taker, field);
}

static void check_fields(const Assembly *assembly, Component *component) {
    const Release *head = assembly->head;
    if (component->kind != &helm_source && component->values->count) {
        refuse_field(component, value_at(component->fields, "requires") ? "requires" : "values", "chart");
    }
    if (component->kind != &olm_source && value_at(component->fields, "watchNamespace")) {
        refuse_field(component, "watchNamespace", "operator's bundle");
    }
    if (component->kind != &helm_source && text_equal(component->release, head->name) &&
        text_equal(component->namespace, head->namespace)) {
        finding_set_fix(component_fault(component, "duplicate-object", "",
                                        "%.*s has the name of the platform's own release",
                                        TEXT_ARG(component->name)),
                        "give it another one under release");
    }
}

static void add_needed(Arena *arena, const Component *component, Table *seen, Releases *releases) {
    for (size_t index = 0; index < component->needs.count; index++) {
        const Component *needed = component->needs.items[index];
        if (!table_add(seen, needed->name)) {
            continue;
        }
        add_needed(arena, needed, seen, releases);
        for (size_t position = 0; position < needed->releases.count; position++) {
            VECTOR_PUSH(arena, releases, needed->releases.items[position]);
        }
    }
}

static void name_in_findings(const Assembly *assembly, Component *component) {
    for (size_t index = 0; index < component->findings.count; index++) {
        Finding *finding = component->findings.items[index];
        if (!finding->object.kind.length) {
            finding->message = text_format(component->arena, "in %.*s, %.*s", TEXT_ARG(component->name),
                                           TEXT_ARG(finding->message));
        }
        if (text_is(text_of(finding->rule), "required-setting") && finding->field.length &&
            text_contains(finding->fix, TEXT("--set"))) {
            site_set_fix(assembly, finding, component);
        }
    }
}

static Text common_label(const Release *release) {
    Text common = {0};
    for (size_t index = 0; index < release->objects.count; index++) {
        Text label = object_label(release->objects.items[index]->value, "app.kubernetes.io/version");
        if (label.length && common.length && !text_equal(label, common)) {
            return (Text){0};
        }
        common = text_or(label, common);
    }
    return common;
}

// Manifests have the version that the platform's file or their labels give them.
static Text version_of(const Component *component, const Release *release) {
    Text own = release->bundle ? value_text_at(release->bundle->csv->value, "spec.version")
                               : value_text_at(release->config, "version.versionLabel");
    return text_or(own, text_or(value_text_at(component->fields, "version"), common_label(release)));
}

// The platform alone decides the mirrors, so those that the release remembers do not count.
static void enlist(const Assembly *assembly, const Component *component, Release *release) {
    Arena *arena = component->arena;
    source_apply_mirrors(&(SourceRequest){.mirrors = assembly->mirrors, .cargo = assembly->request->cargo},
                         release);
    release->source = assembly->request->path;
    release->remembered = release->remembered ? release->remembered : value_new_map(arena);
    value_set_text(arena, release->remembered, PLATFORM_OWNER,
                   release_key(arena, assembly->head->namespace, assembly->head->name));
    if (release->format == RELEASE_MANIFESTS && value_at(component->pin, "version")) {
        value_set(arena, release->remembered, PLATFORM_VERSION, value_at(component->pin, "version"));
    }
    for (size_t index = 0; index < component->needs.count; index++) {
        const Component *needed = component->needs.items[index];
        release->incomplete |= !needed->releases.count;
        for (size_t position = 0; position < needed->releases.count; position++) {
            const Release *other = needed->releases.items[position];
            VECTOR_PUSH(arena, &release->needs, release_key(arena, other->namespace, other->name));
            release->incomplete |= other->incomplete;
        }
    }
}

static bool load(const Assembly *assembly, Component *component) {
    Arena *arena = component->arena;
    Releases *needed = ARENA_NEW(arena, Releases);
    add_needed(arena, component, &(Table){.arena = arena}, needed);
    component->request.needed = needed;
    if (component->kind == &helm_source) {
        component->options.values = component->values;
        component->options.carry_over = CARRY_NOTHING;
    }
    check_fields(assembly, component);
    if (component->faulty) {
        return true;
    }
    component->request.path = cargo_stand_in(arena, component->request.cargo, component->request.path);
    if (!source_load_as(component->kind, arena, &component->request, &component->releases,
                        &component->findings, &component->error)) {
        component->faulty = true;
        return assembly->options->pinning == PINS_FORMER;
    }
    name_in_findings(assembly, component);
    const Release *own = component->releases.items[component->releases.count - 1];
    if (!value_at(component->pin, "version") && !own->incomplete) {
        pins_check_version(assembly, component, version_of(component, own));
    }
    for (size_t index = 0; index < component->releases.count; index++) {
        enlist(assembly, component, component->releases.items[index]);
    }
    return true;
}

static ReleaseFormat format_of(const Component *component) {
    return component->kind == &helm_source ? RELEASE_CHART : RELEASE_MANIFESTS;
}

// The cluster is asked from this thread alone, and before any other runs.
static bool find_previous(const Assembly *assembly, const Components *components) {
    Histories *histories = assembly->request->histories;
    for (size_t index = 0; histories && index < components->count; index++) {
        histories_prefetch(histories, components->items[index]->release, components->items[index]->namespace);
    }
    for (size_t index = 0; index < components->count; index++) {
        Component *component = components->items[index];
        if (!source_find_previous(&component->request, format_of(component), assembly->error)) {
            return false;
        }
    }
    return true;
}

// Charts are rendered side by side. The other kinds may ask the cluster or the user.
static bool load_level(Assembly *assembly, const Components *components, size_t depth) {
    SCRATCH(scratch);
    Components charts = {0};
    Components others = {0};
    for (size_t index = 0; index < components->count; index++) {
        Component *component = components->items[index];
        Components *group = component->kind == &helm_source ? &charts : &others;
        if (component->depth == depth) {
            VECTOR_PUSH(scratch, group, component);
        }
    }
    return components_work(assembly, &others, 1, load) &&
           components_work(assembly, &charts, parallel_processors(), load);
}

bool members_load(Assembly *assembly) {
    Components components = {0};
    size_t deepest = 0;
    for (size_t index = 0; index < assembly->components.count; index++) {
        Component *component = assembly->components.items[index];
        if (component->enabled && component->kind && !component->faulty) {
            VECTOR_PUSH(assembly->arena, &components, component);
            deepest = component->depth > deepest ? component->depth : deepest;
        }
    }
    bool loaded = find_previous(assembly, &components);
    for (size_t depth = 0; loaded && depth <= deepest; depth++) {
        loaded = load_level(assembly, &components, depth);
    }
    return loaded;
}
