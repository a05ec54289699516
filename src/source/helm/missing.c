#include "source/helm/missing.h"

#include "base/file.h"
#include "source/helm/carry.h"
#include "source/helm/metadata.h"
#include "source/helm/remote.h"

typedef struct Fetcher {
    Arena *arena;
    const ChartOptions *options;
    Chart *chart;
    Text folder;
    size_t *budget;
    Error *error;
} Fetcher;

static bool refuse(const Fetcher *fetcher, const Value *dependency, const char *reason) {
    return error_set_at(fetcher->error, value_location(dependency),
                        "the dependency %.*s is not in charts/, and %s",
                        TEXT_ARG(value_text_at(dependency, "name")), reason);
}

// A lock holds the URL where Chart.yaml names a repository of the user's list.
static const Value *find_locked(const Value *lock, const Value *dependency) {
    const Value *entries = value_at(lock, "dependencies");
    Text repository = value_text_at(dependency, "repository");
    Text constraint = text_or(value_text_at(dependency, "version"), TEXT("*"));
    for (size_t index = 0; index < value_length(entries); index++) {
        const Value *entry = entries->items[index];
        Text version = value_text_at(entry, "version");
        if (text_equal(value_text_at(entry, "name"), value_text_at(dependency, "name")) &&
            (!text_contains(repository, TEXT("://")) ||
             text_equal(value_text_at(entry, "repository"), repository)) &&
            (text_equal(version, constraint) || metadata_version_fits(version, constraint))) {
            return entry;
        }
    }
    return NULL;
}

static Chart *from_folder(const Fetcher *fetcher, const Value *dependency, Text path, Text version) {
    if (!fetcher->folder.length) {
        refuse(fetcher, dependency, "a packaged chart may not take it from a local folder");
        return NULL;
    }
    Chart *chart =
        carry_chart_folder(fetcher->arena, fetcher->options, path_join(fetcher->arena, fetcher->folder, path),
                           fetcher->budget, fetcher->error);
    if (chart && version.length &&
        !metadata_version_fits(value_text_at(chart->metadata, "version"), version)) {
        refuse(fetcher, dependency, "its folder holds another version than the one asked for");
        return NULL;
    }
    return chart;
}

// A chart chooses these servers, so a login from the command line does not go to them.
static Chart *from_server(const Fetcher *fetcher, const Value *entry, bool locked) {
    Text repository = value_text_at(entry, "repository");
    RemoteChart wanted = {.repository =
                              text_without_prefix(text_without_prefix(repository, TEXT("@")), TEXT("alias:")),
                          .name = value_text_at(entry, "name"),
                          .version = value_text_at(entry, "version"),
                          .access = fetcher->options->access,
                          .locked = locked};
    if (!wanted.access.pass_credentials) {
        wanted.access.username = (Text){0};
        wanted.access.password = (Text){0};
    }
    Chart *chart = remote_load(fetcher->arena, fetcher->options, wanted, fetcher->budget, fetcher->error);
    if (!chart) {
        error_wrap(fetcher->error, "the dependency %.*s", TEXT_ARG(wanted.name));
    }
    return chart;
}

static bool add_dependency(const Fetcher *fetcher, const Value *dependency) {
    bool locked = !fetcher->options->dependency_update;
    const Value *entry = locked ? find_locked(fetcher->chart->lock, dependency) : dependency;
    if (!value_text_at(dependency, "repository").length) {
        return refuse(fetcher, dependency, "it names no repository");
    }
    if (!entry) {
        return refuse(
            fetcher, dependency,
            "no lock file has a version that fits: run `helm dependency update`, or add --dependency-update");
    }
    Text repository = value_text_at(entry, "repository");
    Text path = text_without_prefix(repository, TEXT("file://"));
    Chart *subchart = path.length < repository.length
                          ? from_folder(fetcher, dependency, path, value_text_at(entry, "version"))
                          : from_server(fetcher, entry, locked);
    if (!subchart) {
        return false;
    }
    if (!text_equal(chart_name(subchart), value_text_at(dependency, "name"))) {
        return refuse(fetcher, dependency, "its repository holds a chart of another name");
    }
    VECTOR_PUSH(fetcher->arena, &fetcher->chart->subcharts, subchart);
    return true;
}

// Two aliases may ask for one chart in two versions.
static bool was_fetched(const Chart *chart, size_t first, const Value *dependency) {
    for (size_t index = first; index < chart->subcharts.count; index++) {
        if (chart_serves(chart->subcharts.items[index], dependency)) {
            return true;
        }
    }
    return false;
}

bool missing_dependencies_add(Arena *arena, const ChartOptions *options, Chart *chart, Text folder,
                              size_t *budget, Error *error) {
    Fetcher fetcher = {arena, options, chart, folder, budget, error};
    const Chart before = *chart;
    const Value *dependencies = value_at(chart->metadata, "dependencies");
    for (size_t index = 0; index < value_length(dependencies); index++) {
        const Value *dependency = dependencies->items[index];
        bool present = chart_find_subchart(&before, value_text_at(dependency, "name")) ||
                       was_fetched(chart, before.subcharts.count, dependency);
        if (!present && !add_dependency(&fetcher, dependency)) {
            return false;
        }
    }
    return true;
}
