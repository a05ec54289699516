#include "cli/airgap.h"
#include "cli/chart_flags.h"
#include "cli/commands.h"
#include "cli/image_flags.h"
#include "cli/source_flags.h"
#include "kube/hook.h"
#include "kube/image.h"
#include "value/path.h"

static const FlagGroup images_flags = {
    "Listing",
    (const Flag[]){
        {"from", 0, "OLD", "only those that this source, or git:REVISION, does not have"},
        {"quiet", 'q', NULL, "print the names alone"},
        {0},
    },
};

static Value *use_to_value(Arena *arena, const ImageUse *use) {
    Value *value = value_new_map(arena);
    if (use->object) {
        value_set(arena, value, "object",
                  object_id_to_value(arena, use->object->id, use->object->api_version));
        value_set_text(arena, value, "field", value_path_to(arena, use->object->value, use->node));
    }
    if (use->container) {
        value_set_text(arena, value, "container", value_text_at(use->container, "name"));
    }
    if (use->object && use->object->hook) {
        value_set(arena, value, "hook", value_new_texts(arena, &use->object->hook->events));
    }
    value_set(arena, value, "inferred", value_new_boolean(arena, use->inferred));
    Location location = value_location(use->node);
    if (location.file) {
        Value *source = value_ensure_map(arena, value, "source");
        value_set_text(arena, source, "file", location.file->path);
        value_set(arena, source, "line", value_new_integer(arena, location.line));
    }
    return value;
}

static Value *images_to_value(Arena *arena, const Images *images) {
    Value *list = value_new_list(arena);
    for (size_t index = 0; index < images->count; index++) {
        const ImageUses *uses = &images->items[index]->uses;
        Value *places = value_new_list(arena);
        for (size_t position = 0; position < uses->count; position++) {
            value_push(arena, places, use_to_value(arena, &uses->items[position]));
        }
        Value *image = value_new_map(arena);
        value_set_text(arena, image, "image", images->items[index]->name);
        value_set(arena, image, "inferred", value_new_boolean(arena, uses->items[0].inferred));
        value_set(arena, image, "uses", places);
        value_push(arena, list, image);
    }
    Value *result = value_new_map(arena);
    value_set(arena, result, "images", list);
    return result;
}

static Text describe_use(Arena *arena, const ImageUse *use) {
    if (!use->object) {
        return TEXT("listed by the release");
    }
    Buffer text = {.arena = arena};
    buffer_add(&text, object_id_describe(arena, use->object->id));
    if (use->object->hook) {
        buffer_format(&text, ", %s hook", text_join(arena, &use->object->hook->events, TEXT(" and ")).data);
    }
    Text name = value_text_at(use->container, "name");
    if (use->inferred) {
        buffer_format(&text, ", inferred from %.*s",
                      TEXT_ARG(value_path_to(arena, use->object->value, use->node)));
    } else if (name.length) {
        bool is_first = value_find_item(value_at(use->pod, "initContainers"), "name", name) == use->container;
        buffer_format(&text, ", %scontainer %.*s", is_first ? "init " : "", TEXT_ARG(name));
    }
    return buffer_text(&text);
}

static void print_images(const Invocation *invocation, ReportStyle style, const Images *images) {
    Arena *arena = invocation->arena;
    Buffer output = {.arena = arena};
    bool quiet = flag_on(invocation, "quiet");
    for (size_t index = 0; index < images->count; index++) {
        const Image *image = images->items[index];
        report_print(&output, style, quiet ? COLOR_NONE : COLOR_BOLD, "%.*s", TEXT_ARG(image->name));
        report_print(&output, style, COLOR_NONE, "%s\n",
                     !quiet && image->uses.items[0].inferred ? " (inferred)" : "");
        for (size_t position = 0; !quiet && position < image->uses.count; position++) {
            Text use = describe_use(arena, &image->uses.items[position]);
            report_print(&output, style, COLOR_NONE, "  %.*s\n", TEXT_ARG(use));
        }
    }
    cli_print(buffer_text(&output));
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    SourceRequest request;
    ReportStyle style;
    Error error;
    if (!cli_plain_style(invocation, &style, &error) ||
        !cli_source_request(invocation, invocation->arguments.items[0], &request, &error)) {
        return cli_fail(&error);
    }
    Releases earlier = {0};
    Releases releases = {0};
    ExitStatus status = airgap_load_earlier(invocation, &request, &earlier);
    status = status ? status : airgap_load(invocation, &request, &releases);
    if (status) {
        return status;
    }
    Images known = images_of_releases(arena, &earlier);
    Images all = images_of_releases(arena, &releases);
    Images images = {0};
    for (size_t index = 0; index < all.count; index++) {
        if (!images_find(&known, all.items[index]->name)) {
            VECTOR_PUSH(arena, &images, all.items[index]);
        }
    }
    if (style.format == REPORT_JSON) {
        cli_print_json(arena, images_to_value(arena, &images));
    } else {
        print_images(invocation, style, &images);
    }
    return EXIT_CLEAN;
}

const Command images_command = {
    .name = "images",
    .usage = "SOURCE [--from OLD]",
    .summary = "list a release's images, and where each is used",
    .description =
        "Lists every image, those of hooks and init containers too. Images that an operator is handed in\n"
        "an argument, a variable, a ConfigMap or a custom resource are marked as inferred.",
    .examples = "refit images ./chart -f site.yaml\n"
                "refit images v2/ --from v1/ --quiet",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&images_flags, &offline_flags, &mirror_flags, &chart_flags, &platform_flags, &kots_flags,
               &bundle_flags, &output_flags},
    .run = run,
};
