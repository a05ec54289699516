// The components of a definition, and their order.
#include "source/platform/assembly.h"

#include "base/parallel.h"
#include "kube/platform.h"

enum {
    MOST_COMPONENTS = 1000
};

static const char *hint(const Assembly *assembly, Text name) {
    return assembly_hint(assembly->arena, value_at(assembly->definition, "components"), name);
}

bool components_check_name(const Assembly *assembly, const char *flag, Text name) {
    return table_get(&assembly->by_name, name) ||
           error_set(assembly->error, "%s: the platform has no component %.*s%s", flag, TEXT_ARG(name),
                     hint(assembly, name));
}

static void check_fields(Assembly *assembly, const Component *component) {
    const Value *fields = component->fields;
    if (!value_at(fields, "source")) {
        finding_set_fix(assembly_fault(assembly, "schema", fields, "the component %.*s has no source",
                                       TEXT_ARG(component->name)),
                        "name its manifests, chart, KOTS release or bundle under source");
    }
    if (value_at(fields, "version") && value_at(fields, "channel")) {
        finding_set_fix(assembly_fault(assembly, "schema", value_at(fields, "channel"),
                                       "%.*s has both a version and a channel", TEXT_ARG(component->name)),
                        "keep the version to stay there, or the channel to move with refit update");
    }
    Error error;
    if (!release_name_check(component->release, &error)) {
        assembly_fault(assembly, "schema", fields, "%s", error.message);
    }
}

static void add_component(Assembly *assembly, Member member, Table *releases) {
    Arena *arena = assembly->arena;
    Text usual = text_or(value_text_at(assembly->definition, "namespace"), assembly->head->namespace);
    Component *component = ARENA_NEW(arena, Component);
    *component = (Component){.name = member.key,
                             .fields = member.value,
                             .release = text_or(value_text_at(member.value, "release"), member.key),
                             .namespace = text_or(value_text_at(member.value, "namespace"), usual),
                             .arena = arena_new()};
    arena_adopt(arena, component->arena);
    component->findings.arena = component->arena;
    table_put(&assembly->by_name, component->name, component);
    check_fields(assembly, component);
    Text key = release_key(arena, component->namespace, component->release);
    if (!table_add(releases, key)) {
        finding_set_fix(assembly_fault(assembly, "duplicate-object", member.value,
                                       "two components make the release %.*s", TEXT_ARG(key)),
                        "give one of them another release or namespace");
    }
}

static Component *find(Assembly *assembly, const Value *name, Text user) {
    Component *component = table_get(&assembly->by_name, name->text);
    if (!component) {
        assembly_fault(assembly, "schema", name, "%.*s %.*s, which is no component%s", TEXT_ARG(user),
                       TEXT_ARG(name->text), hint(assembly, name->text));
    }
    return component;
}

// `path` has the components that are being placed, each of which needs the next.
static void place(Assembly *assembly, Component *component, Table *seen, Texts *path) {
    Arena *arena = assembly->arena;
    if (!table_add(seen, component->name)) {
        return;
    }
    VECTOR_PUSH(arena, path, component->name);
    const Value *needs = value_at(component->fields, "needs");
    for (size_t index = 0; index < value_length(needs); index++) {
        Component *needed =
            find(assembly, needs->items[index], text_format(arena, "%.*s needs", TEXT_ARG(component->name)));
        if (needed && texts_contain(path, needed->name)) {
            assembly_fault(assembly, "schema", needs->items[index],
                           "components need one another: %s needs %.*s",
                           text_join(arena, path, TEXT(" needs ")).data, TEXT_ARG(needed->name));
        } else if (needed) {
            place(assembly, needed, seen, path);
            VECTOR_PUSH(arena, &component->needs, needed);
            component->depth = needed->depth < component->depth ? component->depth : needed->depth + 1;
        }
    }
    path->count--;
    VECTOR_PUSH(arena, &assembly->components, component);
}

static void check_rule(Assembly *assembly, const Value *rule) {
    const char *kind = platform_rule_kind(rule);
    if (!kind || !!value_at(rule, "same") + !!value_at(rule, "skew") + !!value_at(rule, "steps") > 1) {
        assembly_fault(assembly, "schema", rule, "each rule under versions has one of same, skew and steps");
        return;
    }
    const Value *names = value_at(rule, kind);
    bool is_steps = value_at(rule, "steps") != NULL;
    if (value_length(names) < (is_steps ? 1 : 2)) {
        assembly_fault(assembly, "schema", names, "%s takes %s", kind,
                       is_steps ? "a component" : "two or more components");
    }
    for (size_t index = 0; index < value_length(names); index++) {
        if (is_steps || !platform_names_cluster(names->items[index]->text)) {
            find(assembly, names->items[index], TEXT("the rule names"));
        }
    }
    const Value *through = value_at(rule, "through");
    if ((through && !is_steps) || (value_at(rule, "same") && value_at(rule, "minors"))) {
        assembly_fault(assembly, "schema", rule, "%s does not go with %s", through ? "through" : "minors",
                       kind);
    }
    for (size_t index = 0; index < value_length(through); index++) {
        if (!platform_step_parse(through->items[index]->text, &(PlatformStep){0})) {
            assembly_fault(assembly, "schema", through->items[index],
                           "a step is a version such as 1.18 or 1.19.2");
        }
    }
}

bool components_arrange(Assembly *assembly) {
    SCRATCH(scratch);
    const Value *listed = value_at(assembly->definition, "components");
    if (value_member_count(listed) > MOST_COMPONENTS) {
        assembly_fault(assembly, "size-limit", listed, "a platform has at most %d components",
                       MOST_COMPONENTS);
        return true;
    }
    Table releases = {.arena = scratch};
    for (size_t index = 0; index < value_member_count(listed); index++) {
        add_component(assembly, listed->members[index], &releases);
    }
    Table seen = {.arena = scratch};
    Texts path = {0};
    for (size_t index = 0; index < assembly->by_name.count; index++) {
        place(assembly, assembly->by_name.entries[index].value, &seen, &path);
    }
    const Value *rules = value_at(assembly->definition, "versions");
    for (size_t index = 0; index < value_length(rules); index++) {
        check_rule(assembly, rules->items[index]);
    }
    return true;
}

typedef struct Work {
    const Assembly *assembly;
    const Components *components;
    bool (*work)(const Assembly *assembly, Component *component);
} Work;

// Every component is worked on, so that the first to fail is the same in each run.
static bool work_on(size_t index, void *context, Error *error) {
    (void)error;
    const Work *work = context;
    Component *component = work->components->items[index];
    component->failed = !work->work(work->assembly, component);
    return true;
}

bool components_work(Assembly *assembly, const Components *components, size_t threads,
                     bool (*work)(const Assembly *assembly, Component *component)) {
    // A cargo belongs to one thread.
    threads = cargo_is_packing(assembly->request->cargo) ? 1 : threads;
    parallel_run(&(Parallel){components->count, threads, work_on, &(Work){assembly, components, work}},
                 assembly->error);
    for (size_t index = 0; index < components->count; index++) {
        Component *component = components->items[index];
        if (component->failed) {
            *assembly->error = component->error;
            if (!assembly->error->location.file) {
                assembly->error->location = value_location(value_at(component->fields, "source"));
            }
            return error_wrap(assembly->error, "the component %.*s", TEXT_ARG(component->name));
        }
        for (size_t position = 0; position < component->findings.count; position++) {
            VECTOR_PUSH(assembly->findings->arena, assembly->findings, component->findings.items[position]);
        }
        component->findings = (Findings){.arena = component->arena};
        assembly->head->incomplete |= component->faulty;
    }
    return true;
}
