// Finds each component's source, in the version that its fields and the lock file give it.
#include "source/platform/assembly.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/semver.h"
#include "source/helm/download.h"
#include "source/helm/helm.h"
#include "source/helm/locate.h"
#include "source/helm/metadata.h"
#include "source/helm/oci.h"
#include "source/helm/remote.h"
#include "source/olm/bundle.h"
#include "source/olm/olm.h"
#include "source/pack/pack.h"
#include "source/platform/lock_file.h"

enum {
    // Each may hold a repository's whole index.
    MOST_FETCHES = 4
};

// What is asked for, and what has to come of it.
typedef struct Wish {
    Text source;
    Text repository;
    Text version; // exact, or a constraint
    Text digest;
} Wish;

static bool is_exact(Text version) {
    return semver_parse_strict(text_without_prefix(version, TEXT("v")), &(Semver){0});
}

static Text asked_version(const Component *component) {
    return text_or(value_text_at(component->fields, "version"), value_text_at(component->fields, "channel"));
}

static bool fits(Text version, Text asked) {
    return !asked.length || text_equal(version, asked) || metadata_version_fits(version, asked);
}

static bool moves(const Assembly *assembly, const Component *component) {
    const PlatformOptions *options = assembly->options;
    return options->pinning == PINS_MOVE &&
           (!options->only.count || texts_contain(&options->only, component->name));
}

// The lock's pin, unless it was made for another source or version than the file asks for by now.
static const Value *valid_pin(const Assembly *assembly, const Component *component) {
    const Value *pin = value_get(assembly->pins, component->name);
    bool same = text_equal(value_text_at(pin, "source"), value_text_at(component->pin, "source")) &&
                text_equal(value_text_at(pin, "repository"), value_text_at(component->pin, "repository"));
    Text version = value_text_at(pin, "version");
    return same && !moves(assembly, component) && fits(version, asked_version(component)) ? pin : NULL;
}

static void note(Component *component, const char *field, Text text) {
    if (text.length) {
        value_set_text(component->arena, component->pin, field, text);
    }
}

static void ask_for_update(const Assembly *assembly, Finding *finding) {
    finding_set_fix(finding, "run refit update %.*s",
                    TEXT_ARG(text_shell_word(finding->arena, assembly->file)));
}

static const char *version_field(const Component *component) {
    return value_at(component->fields, "version") ? "version" : "channel";
}

static void mark_unpinned(Component *component) {
    component->unpinned = true;
    component->faulty = true;
}

void pins_report_missing(Assembly *assembly) {
    Texts names = {0};
    const Component *first = NULL;
    for (size_t index = 0; index < assembly->components.count; index++) {
        const Component *component = assembly->components.items[index];
        if (component->unpinned) {
            first = first ? first : component;
            VECTOR_PUSH(assembly->arena, &names, component->name);
        }
    }
    if (!first) {
        return;
    }
    bool has_channel = asked_version(first).length != 0;
    Finding *finding = assembly_fault(
        assembly, "version-skew", value_at(first->fields, has_channel ? version_field(first) : "source"),
        "the lock file pins no version that fits for %s", texts_abridge(assembly->arena, &names).data);
    finding_set_label(finding, has_channel
                                   ? "a channel"
                                   : "no file or folder, so it is taken for a chart or an image on a server");
    ask_for_update(assembly, finding);
}

void pins_check_version(const Assembly *assembly, Component *component, Text version) {
    Text asked = asked_version(component);
    const Value *pin = valid_pin(assembly, component);
    Text pinned = value_text_at(pin, "version");
    note(component, "version", version);
    if (assembly->options->pinning == PINS_FORMER) {
        // Files that have changed since say nothing of what was pinned.
        component->faulty |=
            !text_equal(version, value_text_at(value_get(assembly->pins, component->name), "version"));
    } else if (!fits(version, asked)) {
        component_fault(component, "version-skew", version_field(component),
                        "the source of %.*s has %s%.*s, which does not meet %.*s", TEXT_ARG(component->name),
                        version.length ? "the version " : "no version", TEXT_ARG(version), TEXT_ARG(asked));
    } else if (asked.length && !is_exact(asked) && !text_equal(version, asked) && !pin &&
               !moves(assembly, component)) {
        mark_unpinned(component);
    } else if (pin && (asked.length || value_at(pin, "digest")) && !text_equal(version, pinned)) {
        ask_for_update(assembly,
                       component_fault(component, "version-skew", "source",
                                       "%.*s has the version %.*s, where the lock file pins %.*s",
                                       TEXT_ARG(component->name), TEXT_ARG(version), TEXT_ARG(pinned)));
    }
}

static bool names_one_version(Text source) {
    Text name = path_name(text_slice(source, 0, text_find(source, TEXT("?"))));
    return text_contains(name, TEXT(":")) || text_among(path_extension(name), ".tgz .gz");
}

// REPOSITORY/CHART as its two parts. With that, a URL may name a chart in a repository, and `update` asks
// the server instead of Helm's copy of its index.
static void split(const Assembly *assembly, const Component *component, Wish *wish) {
    if (!wish->repository.length && !names_one_version(wish->source) && !oci_is_reference(wish->source) &&
        (download_is_url(wish->source) || moves(assembly, component) ||
         file_kind(wish->source) != FILE_MISSING)) {
        wish->repository = path_folder(wish->source);
        wish->source = path_name(wish->source);
    }
}

static bool locate_as_chart(const Assembly *assembly, Component *component, Wish wish, bool on_server) {
    Arena *arena = component->arena;
    ChartOptions *options = &component->options;
    if (on_server) {
        split(assembly, component, &wish);
        options->repository = wish.repository;
        options->version = names_one_version(wish.source) ? TEXT("") : wish.version;
        options->digest = text_without_prefix(wish.digest, TEXT("sha256:"));
        component->request.path = wish.source;
    }
    options->cargo = assembly->request->cargo;
    const Chart *chart = options->loaded =
        locate_chart(arena, options, component->request.path, &component->error);
    if (!chart && component->error.location.file) {
        component_fault(component, "syntax", "", "%s", component->error.message)->location =
            component->error.location;
        return true;
    }
    if (!chart) {
        return false;
    }
    Text digest = chart->archive.length
                      ? text_format(arena, "sha256:%s", sha256_hex(arena, chart->archive).data)
                      : TEXT("");
    note(component, "digest", digest);
    note(component, "appVersion", value_text_at(chart->metadata, "appVersion"));
    pins_check_version(assembly, component, value_text_at(chart->metadata, "version"));
    if (!component->faulty && wish.digest.length && !text_equal(digest, wish.digest)) {
        Finding *finding =
            component_fault(component, "version-skew", "source",
                            "the chart of %.*s was replaced: it does not have the digest that is pinned",
                            TEXT_ARG(component->name));
        finding_add_evidence(finding, "pinned %.*s", TEXT_ARG(wish.digest));
        finding_add_evidence(finding, "found  %.*s", TEXT_ARG(digest));
        finding_set_fix(finding, "find out who replaced it; refit update accepts it");
    }
    return true;
}

static bool ask_registry(Component *component, ImageReference *reference, bool chooses_tag, Text asked) {
    Arena *arena = component->arena;
    Error *error = &component->error;
    component->request.registries = registries_new(arena, &component->request.access, error);
    if (!component->request.registries) {
        return false;
    }
    Repository repository = repository_open(component->request.registries, reference);
    Texts tags = {0};
    if (chooses_tag) {
        const Text *tag =
            repository_tags(arena, &repository, &tags, error)
                ? remote_choose_version(&(RemoteChart){.name = reference->repository, .version = asked},
                                        &tags, error)
                : NULL;
        if (!tag) {
            return false;
        }
        reference->tag = *tag;
    }
    const OciManifest *manifest = repository_manifest(arena, &repository, image_selector(reference), error);
    reference->digest = manifest ? manifest->self.digest : TEXT("");
    return manifest != NULL;
}

// An operator's bundle is read by the digest of its image, since a tag can move.
static bool locate_image(const Assembly *assembly, Component *component, Wish wish) {
    Arena *arena = component->arena;
    Text written = text_without_prefix(wish.source, TEXT("docker://"));
    ImageReference reference;
    if (!image_parse(arena, written, &reference)) {
        return error_set(&component->error, "%.*s is not an image reference", TEXT_ARG(written));
    }
    bool chooses_tag = !names_one_version(written);
    reference.tag = chooses_tag ? wish.version : reference.tag;
    reference.digest = text_or(reference.digest, wish.digest);
    if (moves(assembly, component) && !ask_registry(component, &reference, chooses_tag, wish.version)) {
        return false;
    }
    note(component, "digest", reference.digest);
    if (chooses_tag) {
        pins_check_version(assembly, component, reference.tag);
    }
    component->request.path = text_format(arena, "docker://%s", image_format(arena, &reference).data);
    return true;
}

static Wish read_wish(const Assembly *assembly, Component *component) {
    Arena *arena = component->arena;
    Wish wish = {value_text_at(component->fields, "source"), value_text_at(component->fields, "repository"),
                 asked_version(component)};
    component->pin = value_new_map(arena);
    note(component, "source", download_describe(arena, wish.source));
    note(component, "repository", download_describe(arena, wish.repository));
    note(component, "channel", is_exact(wish.version) ? TEXT("") : wish.version);
    const Value *pin = valid_pin(assembly, component);
    if (assembly->options->pinning == PINS_FORMER && !pin) {
        pin = value_get(assembly->pins, component->name);
        component->faulty = !pin;
        wish = (Wish){value_text_at(pin, "source"), value_text_at(pin, "repository")};
    }
    wish.version = text_or(value_text_at(pin, "version"), wish.version);
    wish.digest = value_text_at(pin, "digest");
    return wish;
}

// What is not beside the file is on a server, unless it looks like a path that is mistyped.
static bool is_remote(const Component *component, Wish wish) {
    Text first;
    Text rest;
    if (wish.repository.length || text_contains(wish.source, TEXT("://"))) {
        return true;
    }
    return text_cut(wish.source, TEXT("/"), &first, &rest) &&
           file_kind(component->request.path) == FILE_MISSING &&
           !text_among(path_extension(rest), ".yaml .yml .json .tgz") && first.length &&
           !text_starts_with(first, TEXT("."));
}

static bool is_image(Text source) {
    return bundle_is_image(source) ||
           (!text_contains(source, TEXT("://")) && image_starts_with_host(source) &&
            text_contains(path_folder(source), TEXT("/")));
}

static bool locate_remote(const Assembly *assembly, Component *component, Wish wish) {
    bool is_chart = wish.repository.length || !is_image(wish.source);
    if (!moves(assembly, component) && !wish.digest.length && !names_one_version(wish.source) &&
        !is_exact(wish.version)) {
        mark_unpinned(component);
        return true;
    }
    component->kind = is_chart ? &helm_source : &olm_source;
    return is_chart ? locate_as_chart(assembly, component, wish, true)
                    : locate_image(assembly, component, wish);
}

static bool locate(const Assembly *assembly, Component *component) {
    Wish wish = read_wish(assembly, component);
    SourceRequest *request = &component->request;
    if (component->faulty) {
        return true;
    }
    request->path =
        definition_beside(component->arena, value_text_at(component->fields, "folder"), wish.source);
    if (is_remote(component, wish)) {
        return locate_remote(assembly, component, wish);
    }
    if (file_kind(request->path) == FILE_MISSING) {
        return error_set(&component->error, "%.*s: no such file or folder", TEXT_ARG(request->path));
    }
    component->kind = source_kind(request);
    // Only loading it would tell the version.
    if (!component->enabled && component->kind != &helm_source) {
        note(component, "version",
             text_or(value_text_at(component->fields, "version"),
                     value_text_at(value_get(assembly->pins, component->name), "version")));
    }
    if (component->kind == &platform_source || component->kind == &pack_source) {
        finding_set_fix(component_fault(component, "schema", "source",
                                        "%.*s is a %s, which cannot be a component", TEXT_ARG(request->path),
                                        component->kind == &pack_source ? "pack" : "platform"),
                        "name each of its components here");
    }
    return component->kind != &helm_source || locate_as_chart(assembly, component, wish, false);
}

// A version that can no longer be had is not compared with, which must not stand in the way of leaving it.
static bool locate_former(const Assembly *assembly, Component *component) {
    component->faulty |= !locate(assembly, component);
    return true;
}

bool pins_locate(Assembly *assembly) {
    Arena *arena = assembly->arena;
    Text path = lock_file_path(arena, assembly->file);
    assembly->pins = lock_file_read(arena, path, assembly->error);
    if (!assembly->pins) {
        return assembly_take_error(assembly);
    }
    Pinning pinning = assembly->options->pinning;
    for (size_t index = 0; index < assembly->options->only.count; index++) {
        if (!components_check_name(assembly, "--only", assembly->options->only.items[index])) {
            return false;
        }
    }
    Components wanted = {0};
    for (size_t index = 0; index < assembly->components.count; index++) {
        Component *component = assembly->components.items[index];
        members_prepare(assembly, component);
        // Any site may turn a component on, so `update` pins them all.
        if (component->enabled || pinning == PINS_MOVE) {
            VECTOR_PUSH(arena, &wanted, component);
        }
    }
    return cargo_add_path(assembly->request->cargo, path, assembly->error) &&
           components_work(assembly, &wanted, MOST_FETCHES, pinning == PINS_FORMER ? locate_former : locate);
}
