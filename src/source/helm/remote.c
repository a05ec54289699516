#include "source/helm/remote.h"

#include "base/semver.h"
#include "source/helm/cache.h"
#include "source/helm/oci.h"
#include "source/helm/repository.h"

// NULL where none meets the constraint, which may itself be NULL.
static const Text *highest(const Texts *versions, const SemverConstraint *constraint) {
    const Text *chosen = NULL;
    Semver best = {0};
    for (size_t index = 0; index < versions->count; index++) {
        Semver version;
        if (semver_parse(versions->items[index], &version) &&
            (!constraint || semver_satisfies(&version, constraint)) &&
            (!chosen || semver_compare(&version, &best) > 0)) {
            best = version;
            chosen = &versions->items[index];
        }
    }
    return chosen;
}

const Text *remote_choose_version(const RemoteChart *wanted, const Texts *versions, Error *error) {
    SCRATCH(scratch);
    for (size_t index = 0; wanted->version.length && index < versions->count; index++) {
        if (text_equal(versions->items[index], wanted->version)) {
            return &versions->items[index];
        }
    }
    Text range = text_or(wanted->version, TEXT("*"));
    const SemverConstraint *constraint = semver_constraint_parse(scratch, range, error);
    if (!constraint) {
        error_wrap(error, "the version of %.*s", TEXT_ARG(wanted->name));
        return NULL;
    }
    const Text *chosen = highest(versions, constraint);
    if (!chosen) {
        const Text *newest = highest(versions, NULL);
        error_set(error, "%.*s has no version that meets %.*s; its newest is %.*s%s", TEXT_ARG(wanted->name),
                  TEXT_ARG(range), TEXT_ARG(newest ? *newest : TEXT("unknown")),
                  newest && !wanted->version.length ? ", which needs --devel" : "");
    }
    return chosen;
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
    Text address = address_of(arena, &wanted, wanted.version);
    if (cargo_is_at_site(options->cargo)
            ? !cargo_find_fetched(arena, options->cargo, address, &pull.archive, error)
            : !cache_find(arena, options, wanted.digest, &pull.archive) &&
                  (!repository_complete(arena, options, &pull.wanted, error) || !fetch(&pull, error))) {
        return NULL;
    }
    cargo_add_fetched(options->cargo, address, pull.archive);
    return chart_from_archive(arena, wanted.name, pull.archive, budget, error);
}
