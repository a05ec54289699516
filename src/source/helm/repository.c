#include "source/helm/repository.h"

#include "base/codec.h"
#include "base/file.h"
#include "net/url.h"
#include "source/helm/cache.h"
#include "source/helm/download.h"
#include "source/helm/metadata.h"
#include "source/helm/oci.h"
#include "source/helm/places.h"
#include "value/yaml.h"

// A null value where the user has no list.
static const Value *read_list(Arena *arena, const ChartOptions *options, Error *error) {
    Text path = helm_place(arena, options, PLACE_REPOSITORY_LIST);
    return file_kind(path) == FILE_MISSING ? value_new_null(arena) : yaml_read_settings(arena, path, error);
}

static Text text_field(Arena *arena, const Value *map, const char *key) {
    Text text = {0};
    metadata_scalar_text(arena, value_at(map, key), &text);
    return text;
}

static Text entry_url(const Value *entry) {
    return text_without_suffix(value_text_at(entry, "url"), TEXT("/"));
}

static const Value *find_entry(const Value *list, Text name_or_url) {
    const Value *entries = value_at(list, "repositories");
    for (size_t index = 0; index < value_length(entries); index++) {
        if (text_equal(entry_url(entries->items[index]), name_or_url)) {
            return entries->items[index];
        }
    }
    return value_find_item(entries, "name", name_or_url);
}

static void add_entry_access(Arena *arena, const Value *entry, RepositoryAccess *access) {
    if (!access->username.length && !access->password.length) {
        access->username = text_field(arena, entry, "username");
        access->password = text_field(arena, entry, "password");
    }
    access->authority_file = text_or(access->authority_file, value_text_at(entry, "caFile"));
    access->certificate_file = text_or(access->certificate_file, value_text_at(entry, "certFile"));
    access->key_file = text_or(access->key_file, value_text_at(entry, "keyFile"));
    access->insecure = access->insecure || value_true_at(entry, "insecure_skip_tls_verify");
    access->pass_credentials = access->pass_credentials || value_true_at(entry, "pass_credentials_all");
}

bool repository_complete(Arena *arena, const ChartOptions *options, RemoteChart *wanted, Error *error) {
    const Value *list = read_list(arena, options, error);
    if (!list) {
        return false;
    }
    wanted->repository = text_without_suffix(wanted->repository, TEXT("/"));
    const Value *entry = find_entry(list, wanted->repository);
    if (entry) {
        wanted->repository = entry_url(entry);
        add_entry_access(arena, entry, &wanted->access);
    }
    return text_contains(wanted->repository, TEXT("://")) ||
           error_set(error,
                     "%.*s/%.*s: no such file or folder, and `helm repo list` has no repository called %.*s",
                     TEXT_ARG(wanted->repository), TEXT_ARG(wanted->name), TEXT_ARG(wanted->repository));
}

RepositoryAccess repository_access_for_url(Arena *arena, const ChartOptions *options, Text url) {
    Error ignored; // a URL needs no list
    const Value *entries = value_at(read_list(arena, options, &ignored), "repositories");
    RepositoryAccess access = options->access;
    for (size_t index = 0; index < value_length(entries); index++) {
        if (text_starts_with(url, text_format(arena, "%.*s/", TEXT_ARG(entry_url(entries->items[index]))))) {
            add_entry_access(arena, entries->items[index], &access);
        }
    }
    return access;
}

// As in Helm, the repository's query, which may hold a token, goes with every file in it.
static Text resolve_url(Arena *arena, Text repository, Text reference) {
    if (text_contains(reference, TEXT("://"))) {
        return reference;
    }
    Text query = text_from(repository, text_find(repository, TEXT("?")));
    Text base = text_slice(repository, 0, repository.length - query.length);
    Url url;
    if (text_starts_with(reference, TEXT("/")) && url_parse(base, &url)) {
        base.length -= url.rest.length;
    }
    return text_format(arena, "%.*s/%.*s%.*s", TEXT_ARG(text_without_suffix(base, TEXT("/"))),
                       TEXT_ARG(text_without_prefix(reference, TEXT("/"))), TEXT_ARG(query));
}

static bool get(Pull *pull, Arena *arena, Text url, Text *content, Error *error) {
    RepositoryAccess access = download_access_for(&pull->wanted.access, pull->wanted.repository, url);
    Download download = {url, &access};
    bool succeeded = download_run(arena, &download, error);
    *content = download.content;
    pull->unreachable = download.unreachable;
    return succeeded;
}

static bool refuse_name(const RemoteChart *wanted, const SourceFile *index, const Value *entries,
                        Error *error) {
    SCRATCH(scratch);
    if (!value_is(entries, VALUE_MAP)) {
        return error_set(error, "%.*s is not the index of a chart repository", TEXT_ARG(index->path));
    }
    Texts names = {0};
    for (size_t position = 0; position < entries->count; position++) {
        VECTOR_PUSH(scratch, &names, entries->members[position].key);
    }
    Text nearest = texts_nearest(&names, wanted->name);
    return error_set(error, "%.*s lists no chart called %.*s%s%.*s%s", TEXT_ARG(index->path),
                     TEXT_ARG(wanted->name), nearest.length ? "; did you mean " : "", TEXT_ARG(nearest),
                     nearest.length ? "?" : "");
}

// An index can be far larger than a chart, so only the chosen entry is kept.
static const Value *choose_entry(Pull *pull, const SourceFile *index, Error *error) {
    SCRATCH(scratch);
    const Value *root = yaml_parse_first(scratch, index, error);
    if (!root) {
        error->location = (Location){0};
        error_wrap(error, "%.*s is not the index of a chart repository", TEXT_ARG(index->path));
        return NULL;
    }
    const Value *entries = value_get(value_at(root, "entries"), pull->wanted.name);
    if (!value_length(entries)) {
        refuse_name(&pull->wanted, index, value_at(root, "entries"), error);
        return NULL;
    }
    Texts versions = {0};
    for (size_t position = 0; position < entries->count; position++) {
        VECTOR_PUSH(scratch, &versions, text_field(scratch, entries->items[position], "version"));
    }
    const Text *chosen = remote_choose_version(&pull->wanted, &versions, error);
    if (!chosen) {
        return NULL;
    }
    pull->version = text_copy(pull->arena, *chosen);
    return value_detach(pull->arena, entries->items[chosen - versions.items]);
}

// The copy that `helm repo update` keeps, so that both tools choose the same version.
static const Value *entry_from_helm(Pull *pull) {
    SCRATCH(scratch);
    Error ignored;
    Text name = value_text_at(
        find_entry(read_list(scratch, pull->options, &ignored), pull->wanted.repository), "name");
    SourceFile index = {.path = text_format(scratch, "%.*s/%.*s-index.yaml",
                                            TEXT_ARG(helm_place(scratch, pull->options, PLACE_INDEX_CACHE)),
                                            TEXT_ARG(name))};
    bool usable = name.length && !pull->options->repository.length &&
                  file_read(scratch, index.path, &index.content, &ignored);
    return usable ? choose_entry(pull, &index, &ignored) : NULL;
}

static const Value *entry_from_server(Pull *pull, Error *error) {
    SCRATCH(scratch);
    Text url = resolve_url(scratch, pull->wanted.repository, TEXT("index.yaml"));
    SourceFile index = {.path = url_for_display(scratch, url)};
    return get(pull, scratch, url, &index.content, error) ? choose_entry(pull, &index, error) : NULL;
}

bool repository_pull(Pull *pull, Error *error) {
    Arena *arena = pull->arena;
    if (!download_is_url(pull->wanted.repository)) {
        return error_set(error, "a chart repository's URL must start with https://, http:// or oci://");
    }
    const Value *entry = entry_from_helm(pull);
    entry = entry ? entry : entry_from_server(pull, error);
    if (!entry) {
        return false;
    }
    Text digest = text_lower(arena, text_without_prefix(value_text_at(entry, "digest"), TEXT("sha256:")));
    if (cache_find(arena, pull->options, digest, &pull->archive)) {
        return true;
    }
    Text url =
        resolve_url(arena, pull->wanted.repository, value_text(value_item(value_at(entry, "urls"), 0)));
    if (oci_is_reference(url)) {
        return oci_pull_listed(pull, url, error);
    }
    if (!get(pull, arena, url, &pull->archive, error)) {
        return false;
    }
    return !digest.length || text_equal(sha256_hex(arena, pull->archive), digest) ||
           error_set(error,
                     "%.*s does not have the digest that the repository's index gives it: "
                     "it was changed, or the index is out of date (`helm repo update`)",
                     TEXT_ARG(url_for_display(arena, url)));
}
