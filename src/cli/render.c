#include "check/rule.h"
#include "cli/chart_flags.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/image_flags.h"
#include "cli/source_flags.h"
#include "kube/hook.h"
#include "kube/platform.h"
#include "value/yaml_write.h"

static void write_yaml(Buffer *output, const Release *release) {
    if (release->format == RELEASE_CHART) {
        cli_print(buffer_text(output));
        output->length = 0;
        cli_print(release->rendered);
        return;
    }
    for (size_t index = 0; index < release->objects.count; index++) {
        buffer_add_string(output, "---\n");
        yaml_write(output, release->objects.items[index]->value);
    }
}

// A platform spans namespaces, so no single -n could place its objects: each names its own.
static void place_objects(const Invocation *invocation, Release *release) {
    Arena *arena = invocation->arena;
    size_t kept = 0;
    for (size_t index = 0; index < release->objects.count; index++) {
        Object *object = release->objects.items[index];
        if (object->id.namespace.length) {
            value_set_text(arena, value_ensure_map(arena, object->value, "metadata"), "namespace",
                           object->id.namespace);
        }
        if (!object->hook || !(flag_on(invocation, "no-hooks") ||
                               (flag_on(invocation, "skip-tests") && hook_is_only_test(object->hook)))) {
            release->objects.items[kept++] = object;
        }
    }
    release->objects.count = kept;
    release->format = RELEASE_MANIFESTS;
}

static Value *as_list(Arena *arena, const Releases *releases) {
    Value *items = value_new_list(arena);
    for (size_t release = 0; release < releases->count; release++) {
        const Objects *objects = &releases->items[release]->objects;
        for (size_t index = 0; index < objects->count; index++) {
            value_push(arena, items, objects->items[index]->value);
        }
    }
    Value *list = value_new_map(arena);
    value_set_text(arena, list, "apiVersion", TEXT("v1"));
    value_set_text(arena, list, "kind", TEXT("List"));
    value_set(arena, list, "items", items);
    return list;
}

static int leader_first(const void *left, const void *right) {
    return release_leads(*(Release *const *)right) - release_leads(*(Release *const *)left);
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Findings findings = {.arena = arena};
    Releases releases = {0};
    SourceRequest request;
    ReportStyle style;
    Error error;
    if (!cli_plain_style(invocation, &style, &error) ||
        !cli_source_request(invocation, invocation->arguments.items[0], &request, &error) ||
        !source_load(arena, &request, &releases, &findings, &error)) {
        return cli_fail(&error);
    }
    for (size_t index = 0; index < releases.count; index++) {
        if (platform_owner(releases.items[index]).length) {
            place_objects(invocation, releases.items[index]);
        }
        // A chart's text holds both copies; elsewhere one would be left out.
        if (releases.items[index]->format != RELEASE_CHART || style.format == REPORT_JSON) {
            rules_find(TEXT("duplicate-object"))
                ->check(&(Facts){.new_release = releases.items[index]}, &findings);
        }
    }
    // What is printed can be applied in that order.
    VECTOR_SORT(&releases, leader_first);
    Buffer output = {.arena = arena};
    report_findings(&output, cli_progress_style(invocation), &findings, NULL);
    cli_print_progress(buffer_text(&output));
    if (findings_count(&findings, SEVERITY_ERROR)) {
        return EXIT_FOUND;
    }
    output.length = 0;
    if (style.format == REPORT_JSON) {
        report_json(&output, as_list(arena, &releases));
    }
    for (size_t index = 0; index < releases.count && style.format != REPORT_JSON; index++) {
        write_yaml(&output, releases.items[index]);
    }
    cli_print(buffer_text(&output));
    return EXIT_CLEAN;
}

const Command render_command = {
    .name = "render",
    .usage = "SOURCE",
    .summary = "print a release's objects",
    .description =
        "Prints the objects of a release, with no cluster. For a chart this is what `helm template` prints.\n"
        "It is the only command that shows the values of Secrets.",
    .examples = "refit render manifests/\n"
                "refit render ./chart --name shop -f production.yaml\n"
                "refit render manifests/ -o json",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&offline_flags, &mirror_flags, &chart_flags, &chart_print_flags, &platform_flags, &kots_flags,
               &bundle_flags, &output_flags},
    .run = run,
};
