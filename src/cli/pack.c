#include "cli/airgap.h"
#include "cli/chart_flags.h"
#include "cli/commands.h"
#include "cli/image_flags.h"
#include "cli/source_flags.h"
#include "kube/mirror.h"
#include "store/pack_write.h"

static const FlagGroup pack_flags = {
    "Packing",
    (const Flag[]){
        {"to", 0, "FILE", "the pack to write"},
        {"from", 0, "OLD", "leave out the images of this source; of a pack, its layers too"},
        {"platform", 0, "OS/ARCH", "such as linux/amd64; may be repeated (default: all)"},
        {"image", 0, "IMAGE", "also carry this one, which the release does not show"},
        {"exclude-image", 0, "NAME", "leave out this repository, or all below this registry or path"},
        {0},
    },
};

typedef struct Packing {
    const Invocation *invocation;
    Arena *arena;
    SourceRequest request;
    Releases releases;
    Releases earlier;
    Texts platforms;
    Texts excluded;
    PackOrder order;
    Texts remarks;
    uint64_t size;
} Packing;

static bool read_platforms(Packing *packing, Error *error) {
    Texts lists = flag_texts(packing->invocation, "platform");
    Text rest = text_join(packing->arena, &lists, TEXT(","));
    for (Text platform; text_next(&rest, ',', &platform);) {
        if (!platform.length || text_ends_with(platform, TEXT("/"))) {
            return error_set(error, "--platform takes OS/ARCHITECTURE, such as linux/amd64");
        }
        const char *system = text_contains(platform, TEXT("/")) ? "" : "linux/";
        VECTOR_PUSH(packing->arena, &packing->platforms,
                    text_format(packing->arena, "%s%.*s", system, TEXT_ARG(platform)));
    }
    return true;
}

static bool read_flags(Packing *packing, Error *error) {
    const Invocation *invocation = packing->invocation;
    Text from = flag_text(invocation, "from");
    packing->order.path = flag_text(invocation, "to");
    packing->order.dependency_update = flag_on(invocation, "dependency-update");
    if (!packing->order.path.length || text_is(packing->order.path, "-")) {
        return error_set(error, "name the file to write with --to FILE");
    }
    if (pack_detect(from)) {
        packing->order.earlier = pack_open(packing->arena, from, error);
        if (!packing->order.earlier) {
            return false;
        }
    }
    return read_platforms(packing, error) &&
           cli_image_places(invocation, "exclude-image", &packing->excluded, error) &&
           cli_source_request(invocation, invocation->arguments.items[0], &packing->request, error);
}

// Whatever file a flag names is the site's, and not the release's: values, keys, logins, other packs.
static Cargo *new_cargo(const Invocation *invocation) {
    Cargo *cargo = cargo_new(invocation->arena);
    for (size_t index = 0; index < invocation->flags.count; index++) {
        const GivenFlag *given = &invocation->flags.items[index];
        Text rest = text_among(text_of(given->flag->name), "from post-renderer") ? TEXT("") : given->value;
        cargo_withhold(cargo, rest);
        for (Text piece; text_next(&rest, ',', &piece);) {
            cargo_withhold(cargo, piece);
            if (text_is(text_of(given->flag->name), "set-file")) {
                cargo_withhold(cargo, text_from(piece, text_find(piece, TEXT("=")) + 1));
            }
        }
    }
    return cargo;
}

static bool want(Packing *packing, const Images *earlier, Text written, bool optional, Error *error) {
    Arena *arena = packing->arena;
    WantedImage wanted = {.optional = optional};
    if (!image_parse(arena, written, &wanted.reference)) {
        return error_set(error, "\"%.*s\" is not a valid image reference", TEXT_ARG(written));
    }
    wanted.name = image_format(arena, &wanted.reference);
    for (size_t index = 0; index < packing->excluded.count; index++) {
        if (image_is_under(arena, &wanted.reference, packing->excluded.items[index])) {
            VECTOR_PUSH(arena, &packing->remarks,
                        text_format(arena, "%s is left out, as asked", wanted.name.data));
            return true;
        }
    }
    wanted.at_site = images_find(earlier, wanted.name) != NULL;
    const Pack *pack = packing->order.earlier;
    for (size_t index = 0; pack && index < pack->images.count; index++) {
        if (text_equal(pack->images.items[index].name, wanted.name)) {
            wanted.at_site = true;
            wanted.digest_at_site = pack->images.items[index].digest;
        }
    }
    VECTOR_PUSH(arena, &packing->order.images, wanted);
    return true;
}

static bool is_optional(const Image *image) {
    for (size_t index = 0; index < image->uses.count; index++) {
        if (!image->uses.items[index].inferred && !image_use_is_test(&image->uses.items[index])) {
            return false;
        }
    }
    return true;
}

static bool choose_images(Packing *packing, Error *error) {
    Arena *arena = packing->arena;
    Images earlier = images_of_releases(arena, &packing->earlier);
    ImageUses uses = {0};
    Texts extra = flag_texts(packing->invocation, "image");
    for (size_t index = 0; index < packing->releases.count; index++) {
        image_uses_of_release(arena, packing->releases.items[index], &uses);
    }
    for (size_t index = 0; index < extra.count; index++) {
        ImageReference reference;
        bool valid = image_parse(arena, extra.items[index], &reference);
        VECTOR_PUSH(arena, &uses, (ImageUse){valid ? image_format(arena, &reference) : extra.items[index]});
    }
    Images images = images_group(arena, &uses);
    for (size_t index = 0; index < images.count; index++) {
        if (!want(packing, &earlier, images.items[index]->name, is_optional(images.items[index]), error)) {
            return false;
        }
    }
    return true;
}

static bool write_pack(Packing *packing, Error *error) {
    PackOrder *order = &packing->order;
    RegistryOptions access;
    if (!choose_images(packing, error) || !cli_registry_access(packing->invocation, &access, error) ||
        !cargo_write(packing->request.cargo, packing->request.path, &order->source_files, &order->entry,
                     error)) {
        return false;
    }
    Registries *registries = registries_new(packing->arena, &access, error);
    Meter *meter = airgap_meter(packing->invocation);
    bool written =
        registries &&
        pack_images_resolve(packing->arena, registries, &packing->platforms, &order->images, error) &&
        pack_write(registries, order, meter, &packing->size, error);
    airgap_meter_end(meter);
    return written;
}

static Value *describe(Packing *packing) {
    Arena *arena = packing->arena;
    Value *carried = value_new_list(arena);
    Texts at_site = {0};
    for (size_t index = 0; index < packing->order.images.count; index++) {
        const WantedImage *image = &packing->order.images.items[index];
        const OciManifest *root = wanted_image_root(image);
        if (root) {
            Value *entry = value_new_map(arena);
            value_set_text(arena, entry, "image", image->name);
            value_set_text(arena, entry, "digest", root->self.digest);
            value_push(arena, carried, entry);
        } else if (image->at_site) {
            VECTOR_PUSH(arena, &at_site, image->name);
        }
        if (image->remark.length && (root || !image->at_site)) {
            VECTOR_PUSH(arena, &packing->remarks,
                        text_format(arena, "%s %.*s", image->name.data, TEXT_ARG(image->remark)));
        }
    }
    Value *result = value_new_map(arena);
    value_set_text(arena, result, "file", packing->order.path);
    value_set(arena, result, "size", value_new_integer(arena, (int64_t)packing->size));
    value_set(arena, result, "images", carried);
    value_set(arena, result, "imagesAtSite", value_new_texts(arena, &at_site));
    value_set(arena, result, "componentsLeftOut", value_new_texts(arena, &packing->request.cargo->left_out));
    value_set(arena, result, "filesLeftOut", value_new_texts(arena, &packing->request.cargo->withheld));
    value_set(arena, result, "warnings", value_new_texts(arena, &packing->remarks));
    return result;
}

static void print_list(Buffer *output, ReportStyle style, const Value *list, const char *before,
                       const char *after) {
    for (size_t index = 0; index < value_length(list); index++) {
        const Value *item = value_item(list, index);
        Text text = text_or(value_text(item), value_text_at(item, "image"));
        report_print(output, style, COLOR_NONE, "%s%.*s%s\n", before, TEXT_ARG(text), after);
    }
}

static void print_result(const Packing *packing, ReportStyle style, const Value *result) {
    Buffer output = {.arena = packing->arena};
    print_list(&output, style, value_at(result, "images"), "packed    ", "");
    print_list(&output, style, value_at(result, "imagesAtSite"), "at site   ", "");
    print_list(&output, style, value_at(result, "componentsLeftOut"), "left out  ",
               ", which is turned off, with its images");
    print_list(&output, style, value_at(result, "filesLeftOut"), "left out  ",
               ", which holds a site's settings");
    print_list(&output, style, value_at(result, "warnings"), "warning: ", "");
    size_t count = value_length(value_at(result, "images"));
    report_print(&output, style, COLOR_BOLD, "Wrote %.*s (%s) with the release and %zu image%s.\n",
                 TEXT_ARG(packing->order.path), airgap_size(packing->arena, packing->size).data, count,
                 text_plural(count));
    cli_print(buffer_text(&output));
}

static ExitStatus run(const Invocation *invocation) {
    Packing packing = {invocation, invocation->arena};
    ReportStyle style;
    Error error;
    if (!cli_plain_style(invocation, &style, &error) || !read_flags(&packing, &error)) {
        return cli_fail(&error);
    }
    ExitStatus status = packing.order.earlier
                            ? EXIT_CLEAN
                            : airgap_load_earlier(invocation, &packing.request, &packing.earlier);
    packing.request.cargo = new_cargo(invocation);
    status = status ? status : airgap_load(invocation, &packing.request, &packing.releases);
    if (status) {
        return status;
    }
    if (!write_pack(&packing, &error)) {
        return cli_fail(&error);
    }
    const Value *result = describe(&packing);
    if (style.format == REPORT_JSON) {
        cli_print_json(packing.arena, result);
    } else {
        print_result(&packing, style, result);
    }
    return EXIT_CLEAN;
}

const Command pack_command = {
    .name = "pack",
    .usage = "SOURCE --to FILE",
    .summary = "put a release and its images into one file",
    .description =
        "Writes the release, the charts that it fetches and its images as one OCI layout, for a site with no\n"
        "internet. Values decide which images are needed, but are not packed: give them again at the site.",
    .examples = "refit pack ./chart -f site.yaml --platform linux/amd64 --to shop-1.0.tar\n"
                "refit pack ./chart -f site.yaml --from shop-1.0.tar --to shop-1.1.tar",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&pack_flags, &offline_flags, &chart_flags, &platform_flags, &kots_flags, &bundle_flags,
               &output_flags},
    .run = run,
};
