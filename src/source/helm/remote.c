#include "source/helm/remote.h"

#include "base/semver.h"
#include "source/helm/cache.h"
#include "source/helm/oci.h"
#include "source/helm/repository.h"

bool remote_choose_version(const RemoteChart *wanted, const Texts *versions, size_t *chosen, Error *error) {
    SCRATCH(scratch);
    for (*chosen = 0; wanted->version.length && *chosen < versions->count; ++*chosen) {
        if (text_equal(versions->items[*chosen], wanted->version)) {
            return true;
        }
    }
    const SemverConstraint *constraint =
        semver_constraint_parse(scratch, text_or(wanted->version, TEXT("*")), error);
    if (!constraint) {
        return error_wrap(error, "the version of %.*s", TEXT_ARG(wanted->name));
    }
    Semver best = {0};
    Semver newest = {0};
    for (size_t index = 0; index < versions->count; index++) {
        Semver version;
        if (!semver_parse(versions->items[index], &version)) {
            continue;
        }
        newest = !newest.original.length || semver_compare(&version, &newest) > 0 ? version : newest;
        if (semver_satisfies(&version, constraint) &&
            (!best.original.length || semver_compare(&version, &best) > 0)) {
            best = version;
            *chosen = index;
        }
    }
    return best.original.length ||
           error_set(error, "%.*s has no version that meets %.*s; its newest is %.*s%s",
                     TEXT_ARG(wanted->name), TEXT_ARG(text_or(wanted->version, TEXT("*"))),
                     TEXT_ARG(text_or(newest.original, TEXT("unknown"))),
                     newest.prerelease.length ? ", a pre-release, which --devel allows" : "");
}

static Text address_of(Arena *arena, const RemoteChart *wanted, Text version) {
    return text_format(arena, "%.*s %.*s %.*s", TEXT_ARG(wanted->repository), TEXT_ARG(wanted->name),
                       TEXT_ARG(version));
}

// A publisher can replace a version, so the server is asked first unless the version is locked.
static bool fetch(Pull *pull, Error *error) {
    Arena *arena = pull->arena;
    const RemoteChart *wanted = &pull->wanted;
    Text address = address_of(arena, wanted, wanted->version);
    if (wanted->locked && cache_recall(arena, pull->options, address, &pull->archive)) {
        return true;
    }
    if (!(oci_is_reference(wanted->repository) ? oci_pull(pull, error) : repository_pull(pull, error))) {
        return pull->unreachable && cache_recall(arena, pull->options, address, &pull->archive);
    }
    cache_store(pull->options, address_of(arena, wanted, pull->version), pull->archive);
    return true;
}

Chart *remote_load(Arena *arena, const ChartOptions *options, RemoteChart wanted, size_t *budget,
                   Error *error) {
    Pull pull = {arena, options, wanted};
    if (!repository_complete(arena, options, &pull.wanted, error) || !fetch(&pull, error)) {
        return NULL;
    }
    return chart_from_archive(arena, wanted.name, pull.archive, budget, error);
}
