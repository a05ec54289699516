#include "source/helm/oci.h"

#include "base/file.h"
#include "base/semver.h"
#include "net/registry.h"
#include "source/helm/cache.h"
#include "source/helm/download.h"

#define SCHEME "oci://"

// The second is from Helm's experimental support, before 3.7.
#define CHART_LAYERS "application/vnd.cncf.helm.chart.content.v1.tar+gzip application/tar+gzip"

bool oci_is_reference(Text text) {
    return text_starts_with(text, TEXT(SCHEME));
}

// A tag cannot hold a plus sign, so Helm writes an underscore.
static Text tag_of(Arena *arena, Text version) {
    return text_replace(arena, version, TEXT("+"), TEXT("_"));
}

static bool choose_version(Pull *pull, Repository *repository, Error *error) {
    if (semver_parse_strict(text_without_prefix(pull->wanted.version, TEXT("v")), &(Semver){0})) {
        pull->version = pull->wanted.version;
        return true;
    }
    Texts tags = {0};
    Texts versions = {0};
    if (!repository_tags(pull->arena, repository, &tags, error)) {
        return false;
    }
    for (size_t index = 0; index < tags.count; index++) {
        Text version = text_replace(pull->arena, tags.items[index], TEXT("_"), TEXT("+"));
        if (semver_parse_strict(text_without_prefix(version, TEXT("v")), &(Semver){0})) {
            VECTOR_PUSH(pull->arena, &versions, version);
        }
    }
    const Text *chosen = remote_choose_version(&pull->wanted, &versions, error);
    pull->version = chosen ? *chosen : TEXT("");
    return chosen != NULL;
}

static bool take_chart(Pull *pull, Repository *repository, Text selector, Error *error) {
    const OciManifest *manifest = repository_manifest(pull->arena, repository, selector, error);
    for (size_t index = 0; manifest && index < manifest->layers.count; index++) {
        const Descriptor *layer = &manifest->layers.items[index];
        if (text_among(layer->media_type, CHART_LAYERS)) {
            return cache_find(pull->arena, pull->options, text_without_prefix(layer->digest, TEXT("sha256:")),
                              &pull->archive) ||
                   repository_blob(pull->arena, repository, layer, &pull->archive, error);
        }
    }
    return manifest && error_set(error, "%.*s is not a Helm chart", TEXT_ARG(repository->name));
}

static bool pull_from(Pull *pull, Text url, Error *error) {
    Arena *arena = pull->arena;
    SCRATCH(scratch);
    Text written = tag_of(arena, text_without_prefix(url, TEXT(SCHEME)));
    ImageReference reference;
    if (!image_starts_with_host(written) || !image_parse(arena, written, &reference)) {
        return error_set(error, "%.*s is not a reference such as oci://HOST/PATH/CHART",
                         TEXT_ARG(download_describe(arena, url)));
    }
    const RepositoryAccess *access = &pull->wanted.access;
    RegistryOptions options = {.registry_config = pull->options->registry_config,
                               .for_charts = true,
                               .authority_file = access->authority_file,
                               .certificate_file = access->certificate_file,
                               .key_file = access->key_file,
                               .insecure = access->insecure,
                               .plain_http = access->plain_http};
    if (access->username.length || access->password.length) {
        options.login = (Login){reference.host, .username = access->username, .password = access->password};
    }
    Registries *registries = registries_new(scratch, &options, error);
    if (!registries) {
        return false;
    }
    Repository repository = repository_open(registries, &reference);
    bool pulled = image_written_name(written).length < written.length
                      ? take_chart(pull, &repository, image_selector(&reference), error)
                      : choose_version(pull, &repository, error) &&
                            take_chart(pull, &repository, tag_of(arena, pull->version), error);
    pull->unreachable = !pulled && repository.fault == REGISTRY_UNREACHABLE;
    if (!pulled && repository.fault == REGISTRY_DENIED) {
        return error_wrap(error, "no access (give --username and --password, or run `helm registry login`)");
    }
    return pulled;
}

bool oci_pull(Pull *pull, Error *error) {
    return pull_from(pull, path_join(pull->arena, pull->wanted.repository, pull->wanted.name), error);
}

bool oci_pull_listed(Pull *pull, Text url, Error *error) {
    pull->wanted.access = download_access_for(&pull->wanted.access, pull->wanted.repository, url);
    pull->wanted.version = pull->version;
    return pull_from(pull, url, error);
}
