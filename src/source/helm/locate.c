#include "source/helm/locate.h"

#include "base/file.h"
#include "source/helm/cache.h"
#include "source/helm/carry.h"
#include "source/helm/download.h"
#include "source/helm/metadata.h"
#include "source/helm/missing.h"
#include "source/helm/oci.h"
#include "source/helm/repository.h"

static bool is_repository_reference(Text path) {
    Text repository;
    Text name;
    return text_cut(path, TEXT("/"), &repository, &name) && repository.length && name.length &&
           !text_starts_with(repository, TEXT(".")) && !text_contains(name, TEXT("/")) &&
           !text_among(path_extension(name), ".yaml .yml .json .tgz .gz");
}

bool locate_is_chart(const ChartOptions *options, Text path) {
    SCRATCH(scratch);
    if (options->repository.length || download_is_url(path) || oci_is_reference(path)) {
        return true;
    }
    switch (file_kind(path)) {
    case FILE_FOLDER:
        return file_kind(path_join(scratch, path, TEXT("Chart.yaml"))) != FILE_MISSING;
    case FILE_MISSING:
        return is_repository_reference(path);
    default:
        return text_among(text_lower(scratch, path_extension(path)), ".tgz .gz .chart");
    }
}

static Chart *from_url(Arena *arena, const ChartOptions *options, Text url, size_t *budget, Error *error) {
    RepositoryAccess access = repository_access_for_url(arena, options, url);
    Download download = {url, &access};
    Text address = download_describe(arena, url);
    if (cargo_is_at_site(options->cargo)
            ? !cargo_find_fetched(arena, options->cargo, address, &download.content, error)
            : !cache_find(arena, options, options->digest, &download.content) &&
                  !download_run(arena, &download, error)) {
        return NULL;
    }
    if (options->digest.length) {
        cache_store(options, address, download.content);
    }
    cargo_add_fetched(options->cargo, address, download.content);
    return chart_from_archive(arena, address, download.content, budget, error);
}

static Chart *from_reference(Arena *arena, const ChartOptions *options, Text path, size_t *budget,
                             Error *error) {
    RemoteChart wanted = {options->repository, path, text_trim(options->version), options->access,
                          .digest = options->digest};
    if (!wanted.version.length && options->devel) {
        wanted.version = TEXT(">0.0.0-0");
    }
    if (!options->repository.length) {
        wanted.repository = path_folder(path);
        wanted.name = path_name(path);
    }
    return remote_load(arena, options, wanted, budget, error);
}

// Helm passes over --version here. An upgrade to another version than the one asked for is worth stopping.
static bool check_version(const Chart *chart, const ChartOptions *options, Text origin, Error *error) {
    Text version = value_text_at(chart->metadata, "version");
    return !options->version.length || text_equal(version, options->version) ||
           metadata_version_fits(version, options->version) ||
           error_set(error, "%.*s has the version %.*s, which does not meet --version %.*s", TEXT_ARG(origin),
                     TEXT_ARG(version), TEXT_ARG(options->version));
}

static Chart *load(Arena *arena, const ChartOptions *options, Text path, size_t *budget, Error *error) {
    FileKind kind = file_kind(path);
    Chart *chart = NULL;
    Text archive;
    if (options->repository.length || (kind == FILE_MISSING && !download_is_url(path))) {
        chart = from_reference(arena, options, path, budget, error);
        // Without a tag or a digest, the server's own version has already been held to --version.
        if (!text_contains(path_name(path), TEXT(":"))) {
            return chart;
        }
    } else if (kind == FILE_MISSING) {
        chart = from_url(arena, options, path, budget, error);
    } else if (kind == FILE_FOLDER) {
        chart = carry_chart_folder(arena, options, path, budget, error);
    } else if (file_read(arena, path, &archive, error)) {
        cargo_add_file(options->cargo, path, archive);
        chart = chart_from_archive(arena, path, archive, budget, error);
    }
    return chart && check_version(chart, options, download_describe(arena, path), error) ? chart : NULL;
}

Chart *locate_chart(Arena *arena, const ChartOptions *options, Text path, Error *error) {
    if (options->loaded) {
        return options->loaded;
    }
    size_t budget = LIMIT_CHART_BYTES;
    Chart *chart = load(arena, options, path, &budget, error);
    if (chart && text_is(value_text_at(chart->metadata, "type"), "library")) {
        error_set_at(error, value_location(value_at(chart->metadata, "type")),
                     "a library chart makes no objects: name a chart that depends on it");
        return NULL;
    }
    Text folder = !options->repository.length && file_kind(path) == FILE_FOLDER ? path : TEXT("");
    return chart && missing_dependencies_add(arena, options, chart, folder, &budget, error) ? chart : NULL;
}
