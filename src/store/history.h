// The revisions of releases, read from the cluster. These functions poll, so none is for use in a callback.
#pragma once

#include "net/api.h"
#include "store/record.h"

typedef struct History {
    Arena *arena;
    Api *api;
    const Discovery *discovery;
    Text name;
    Text namespace;
    ReleaseFormat format;
    Records records;   // oldest first; empty for a release that does not exist
    Values companions; // the metadata of parts and notes under this name, whoever they belong to
    Values fetched;    // those of them that were read whole

    // The rest is filled in by histories_get.

    // The revisions that may have left something in the cluster, loaded, oldest first: the last one that was
    // deployed, and every attempt since. Empty after an uninstall.
    Records standing;
    // What an upgrade starts from, and takes its settings from: the deployed revision, or else the last
    // attempt. NULL where nothing stands.
    Record *current;
    Release *previous;
} History;

// Each release is read once, so that a source and the plan see the same revisions.
typedef struct Histories Histories;

Histories *histories_new(Arena *arena, Api *api, const Discovery *discovery);

// Starts to read, so that many releases are read together. It need not be called.
void histories_prefetch(Histories *histories, Text name, Text namespace);

// A chart and a release of another format may share a name. NULL only on failure.
History *histories_get(Histories *histories, Text name, Text namespace, ReleaseFormat format, Error *error);

// The release that a user means by a name: the one that exists, and of two the head, which is not the chart.
History *histories_find(Histories *histories, Text name, Text namespace, Error *error);

// These give NULL where there is none.
Record *history_last(const History *history);
Record *history_revision(const History *history, int64_t revision);

// The revision that a rollback returns to by default: the newest good one that is not the last.
Record *history_last_good(const History *history);

// Reads the payloads and notes that are still missing, together.
bool history_load(History *history, const Records *records, Error *error);

// Lists the revisions again, without loading any.
History *history_relist(Arena *arena, const History *history, Error *error);

// The newest revision of every release in a namespace (empty: in all), by namespace and name, not loaded.
bool history_list(Arena *arena, Api *api, Text namespace, Records *records, Error *error);

// Fails on a name that Helm would refuse, since it has to fit into labels.
bool release_name_check(Text name, Error *error);

extern const ApiKind secret_kind;
