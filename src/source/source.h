// Recognises what the user named, and turns it into releases.
#pragma once

#include "kube/release.h"
#include "net/registry.h"
#include "source/cargo.h"
#include "store/history.h"

// Helm's flags for finding and rendering a chart: see source/helm/options.h.
typedef struct ChartOptions ChartOptions;

// Likewise for a KOTS release: see source/kots/kots.h.
typedef struct KotsOptions KotsOptions;

// And for a platform: see source/platform/platform.h.
typedef struct PlatformOptions PlatformOptions;

typedef struct SourceRequest {
    Text path; // a file, a folder, "-", or a chart reference
    Text name; // empty means Helm's default
    Text namespace;
    const ChartOptions *chart;
    const KotsOptions *kots;         // may be NULL
    const PlatformOptions *platform; // likewise
    Text kube_version;               // --kube-version; empty means the cluster's or the default
    Text watched;                    // --watch-namespace, for an operator's bundle; "*" is all
    RegistryOptions access;          // for a bundle's or a catalog's image
    Registries *registries;          // if not NULL, stands in for that where many bundles are read
    const Value *mirrors;            // --mirror: see kube/mirror.h; may be NULL
    // On the way into a pack, or out of one; else NULL. A source that loads others hands both on.
    Cargo *cargo;

    // With a cluster: its capabilities, and `lookup`.
    Api *api;
    const Discovery *discovery;
    Histories *histories; // for a source of several releases, to find what each was

    // The release that is upgraded, from its record or from --from; NULL on a first install.
    const Release *previous;
    const Releases *previous_graph; // from --from: all of its releases; may be NULL
    int64_t revision;               // that this would become; 0 means 1
    bool probe;                     // also render again, for the rules that need that
    bool is_earlier; // it is what --from names, so flags may speak of parts that it does not have yet

    // Releases that are written first, so that a chart finds their kinds and objects. May be NULL.
    const Releases *needed;
} SourceRequest;

// Faults in the release are findings, all of them, and mark it incomplete. False means that it could not be
// read at all. The releases are resolved.
bool source_load(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error);

// Makes findings name the files below a temporary folder as ORIGIN:PATH.
void source_rename_files(Arena *arena, const Releases *releases, const Findings *findings, Text folder,
                         Text origin);

// For every source but a chart: fails where flags were given that only a chart heeds.
bool source_refuse_chart_flags(const SourceRequest *request, Error *error);

// One kind of source, listed in source.c.
typedef struct SourceKind {
    bool (*recognises)(const SourceRequest *request);
    bool (*load)(Arena *arena, const SourceRequest *request, Releases *releases, Findings *findings,
                 Error *error);
    // It adds its own files to a cargo. For any other kind, cargo_add_path is called with the request's path.
    bool carries_itself;
} SourceKind;

// For sources that hold others.

// NULL where there is no such source.
const SourceKind *source_kind(const SourceRequest *request);

// Like source_load, but it leaves the images as they are.
bool source_load_as(const SourceKind *kind, Arena *arena, const SourceRequest *request, Releases *releases,
                    Findings *findings, Error *error);

// Sets `previous` and `revision` to those of the release that the request names, from the cluster or --from.
bool source_find_previous(SourceRequest *request, ReleaseFormat format, Error *error);
