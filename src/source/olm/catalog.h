// An operator catalog: packages, their channels and their bundles.
#pragma once

#include "kube/operator.h"
#include "source/olm/blobs.h"
#include "source/olm/bundle.h"

typedef struct CatalogBundle {
    Text name;
    Semver version; // `original` is empty where it has none
    Text deprecation;
    Values requirements; // the properties that ask for other operators
    // Its manifests are in one of these, or nowhere.
    Text folder;
    Text image;
    bool is_inline;
    BlobPlace place;
    const Value *blob; // where it has no place
} CatalogBundle;

typedef struct ChannelEntry {
    CatalogBundle *bundle; // has only its name where the catalog lacks it
    Edges edges;
    const Value *node;
} ChannelEntry;

typedef VECTOR(const ChannelEntry *) ChannelEntries;

typedef struct Channel {
    Text name;
    ChannelEntries entries;
    Text deprecation;
    const Value *node;
} Channel;

typedef struct Package {
    Text name;
    Text default_channel;
    Text deprecation;
    Table channels; // of Channel; empty where the catalog has no such package
    Table bundles;  // of CatalogBundle
} Package;

// The request's path is a file-based catalog (a file, a folder or an image) or a folder of bundles.
Catalog *catalog_open(Arena *arena, const SourceRequest *request, Error *error);

bool catalog_package(Catalog *catalog, Text name, Package *package, Error *error);

// The names of its packages, as far as they are cheap to find.
Texts catalog_package_names(Catalog *catalog);

// Fails where the manifests cannot be had. The request says how to reach a registry.
bool catalog_bundle_read(Arena *arena, const CatalogBundle *listed, const SourceRequest *request,
                         OperatorBundle *bundle, Findings *findings, Error *error);
