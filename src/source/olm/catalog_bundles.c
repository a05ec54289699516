// A folder of bundles as a catalog: what `opm` would build from it.
#include "source/olm/blobs.h"

#include "base/file.h"
#include "kube/operator.h"
#include "source/olm/bundle.h"
#include "value/path.h"
#include "value/yaml.h"

// The bundles that stand side by side in one folder.
typedef struct Shelf {
    Text folder;
    Texts bundles;
    Text listing; // NAME.package.yaml, which gives the channels of bundles that have no metadata/
} Shelf;

typedef struct Version {
    Semver version;
    Value *entry;
    Texts channels;
    Text default_channel;
} Version;

typedef struct Reading {
    Arena *arena;
    const BlobScan *scan;
    const Value *listing;
    Table names; // of Version
    VECTOR(Version *) versions;
} Reading;

static const Value *read_if_present(Arena *arena, Text folder, Text name) {
    Error ignored;
    return name.length ? yaml_read_settings(arena, path_join(arena, folder, name), &ignored) : NULL;
}

static void add_apis(Arena *arena, Value *blob, const Value *csv, const char *side, Text type) {
    Values apis = value_select(arena, csv, text_format(arena, "spec.*.%s[*]", side).data);
    for (size_t index = 0; index < apis.count; index++) {
        Text name = value_text_at(apis.items[index], "name");
        Text plural;
        Text group;
        text_cut(name, TEXT("."), &plural, &group);
        Value *api = value_new_map(arena);
        value_set_text(arena, api, "group", text_or(value_text_at(apis.items[index], "group"), group));
        value_set_text(arena, api, "kind", value_text_at(apis.items[index], "kind"));
        value_set_text(arena, api, "version", value_text_at(apis.items[index], "version"));
        blob_add_property(arena, blob, type, api);
    }
}

static Value *bundle_blob(Arena *arena, const OperatorBundle *bundle, Text package, Text folder) {
    const Value *csv = bundle->csv->value;
    Value *blob = blob_new(arena, "olm.bundle", package, bundle->csv->id.name);
    value_set_text(arena, blob, "folder", folder);
    Value *identity = value_new_map(arena);
    value_set_text(arena, identity, "packageName", package);
    value_set_text(arena, identity, "version", value_text_at(csv, "spec.version"));
    blob_add_property(arena, blob, TEXT("olm.package"), identity);
    add_apis(arena, blob, csv, "owned", TEXT("olm.gvk"));
    add_apis(arena, blob, csv, "required", TEXT("olm.gvk.required"));
    const Value *needs =
        value_at(read_if_present(arena, folder, TEXT("metadata/dependencies.yaml")), "dependencies");
    for (size_t index = 0; index < value_length(needs); index++) {
        blob_add_dependency(arena, blob, value_text_at(needs->items[index], "type"),
                            value_at(needs->items[index], "value"));
    }
    return blob;
}

static void add_version(Reading *reading, const OperatorBundle *bundle) {
    Arena *arena = reading->arena;
    Edges edges = operator_edges(bundle->csv->value);
    Version *version = ARENA_NEW(arena, Version);
    semver_parse(text_copy(arena, value_text_at(bundle->csv->value, "spec.version")), &version->version);
    version->default_channel = text_copy(arena, bundle_mark(bundle, "channel.default.v1"));
    version->entry = value_new_map(arena);
    value_set_text(arena, version->entry, "name", text_copy(arena, bundle->csv->id.name));
    value_set_text(arena, version->entry, "replaces", text_copy(arena, edges.replaces));
    value_set_text(arena, version->entry, "skipRange", text_copy(arena, edges.skip_range));
    value_set(arena, version->entry, "skips",
              value_length(edges.skips) ? value_detach(arena, edges.skips) : value_new_list(arena));
    Text rest = text_copy(arena, bundle_mark(bundle, "channels.v1"));
    Text channel;
    while (text_next(&rest, ',', &channel)) {
        VECTOR_PUSH(arena, &version->channels, text_trim(channel));
    }
    table_put(&reading->names, value_text_at(version->entry, "name"), version);
    VECTOR_PUSH(arena, &reading->versions, version);
}

// One that cannot be read is left out, as it would be from a catalog.
static void read_bundle(Reading *reading, Text folder) {
    SCRATCH(scratch);
    Findings findings = {.arena = scratch};
    Error ignored;
    OperatorBundle bundle;
    if (!bundle_read_folder(scratch, folder, folder, &bundle, &findings, &ignored) || !bundle.csv) {
        return;
    }
    Text package =
        text_or(bundle_mark(&bundle, "package.v1"), value_text_at(reading->listing, "packageName"));
    package = text_or(package, operator_package(scratch, bundle.csv->value));
    reading->scan->visit(bundle_blob(scratch, &bundle, package, folder), (BlobPlace){0},
                         reading->scan->context);
    if (text_equal(package, reading->scan->package)) {
        add_version(reading, &bundle);
    }
}

static int compare_versions(const void *left, const void *right) {
    return semver_compare(&(*(Version *const *)left)->version, &(*(Version *const *)right)->version);
}

// A channel takes in all that its members replace.
static void join_channel(Reading *reading, Text name, Text channel) {
    for (Version *version = table_get(&reading->names, name);
         version && !texts_contain(&version->channels, channel);
         version = table_get(&reading->names, value_text_at(version->entry, "replaces"))) {
        VECTOR_PUSH(reading->arena, &version->channels, channel);
    }
}

static void fill_channels(Reading *reading) {
    const Value *listed = value_at(reading->listing, "channels");
    for (size_t index = 0; index < value_length(listed); index++) {
        join_channel(reading, value_text_at(listed->items[index], "currentCSV"),
                     value_text_at(listed->items[index], "name"));
    }
    for (size_t index = 0; index < reading->versions.count; index++) {
        Version *version = reading->versions.items[index];
        for (size_t channel = 0; channel < version->channels.count; channel++) {
            join_channel(reading, value_text_at(version->entry, "replaces"),
                         version->channels.items[channel]);
        }
    }
}

// In the semver modes of ci.yaml, each version replaces the one before it in the channel.
static void give_channels(Reading *reading, bool by_version) {
    Arena *arena = reading->arena;
    Table latest = {.arena = arena};
    Text declared = value_text_at(reading->listing, "defaultChannel");
    Text newest = {0};
    for (size_t index = 0; index < reading->versions.count; index++) {
        const Version *version = reading->versions.items[index];
        declared = text_or(version->default_channel, declared);
        newest = version->channels.count ? version->channels.items[0] : newest;
        for (size_t which = 0; which < version->channels.count; which++) {
            Text channel = version->channels.items[which];
            Value *entry = value_copy_shallow(arena, version->entry);
            if (by_version) {
                value_set_text(arena, entry, "replaces", value_text_at(table_get(&latest, channel), "name"));
                table_put(&latest, channel, entry);
            }
            reading->scan->visit(blob_new_channel(arena, reading->scan->package, channel, entry),
                                 (BlobPlace){0}, reading->scan->context);
        }
    }
    Value *package = blob_new(arena, "olm.package", TEXT(""), reading->scan->package);
    value_set_text(arena, package, "defaultChannel", text_or(declared, newest));
    reading->scan->visit(package, (BlobPlace){0}, reading->scan->context);
}

// Says whether the package was there.
static bool read_shelf(const Shelf *shelf, const BlobScan *scan) {
    SCRATCH(arena);
    Reading reading = {arena, scan, read_if_present(arena, shelf->folder, shelf->listing), {.arena = arena}};
    for (size_t index = 0; index < shelf->bundles.count; index++) {
        read_bundle(&reading, shelf->bundles.items[index]);
    }
    if (!reading.versions.count) {
        return false;
    }
    Text mode = value_text_at(read_if_present(arena, shelf->folder, TEXT("ci.yaml")), "updateGraph");
    bool by_version = text_starts_with(mode, TEXT("semver"));
    VECTOR_SORT(&reading.versions, compare_versions);
    if (!by_version || reading.listing) {
        fill_channels(&reading);
    }
    give_channels(&reading, by_version && !reading.listing);
    return true;
}

// A package is usually in the folder of its name, and the others then need not be read.
static bool scan_shelves(Catalog *catalog, const BlobScan *scan, Error *error) {
    (void)error;
    const Table *shelves = catalog->state;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t index = 0; index < shelves->count; index++) {
            const Shelf *shelf = shelves->entries[index].value;
            if (text_equal(path_name(shelf->folder), scan->package) == (pass == 0) &&
                read_shelf(shelf, scan)) {
                return true;
            }
        }
    }
    return true;
}

static Shelf *shelf_of(Table *shelves, Text path) {
    Text folder = path_folder(path);
    if (!table_get(shelves, folder)) {
        Shelf *shelf = ARENA_NEW(shelves->arena, Shelf);
        shelf->folder = folder;
        table_put(shelves, folder, shelf);
    }
    return table_get(shelves, folder);
}

// Some file-based catalogs keep their bundles' manifests under objects/.
static bool marks_bundle(Arena *arena, Text path) {
    return text_ends_with(path, TEXT("/metadata/annotations.yaml")) ||
           (text_contains(text_lower(arena, path_name(path)), TEXT("clusterserviceversion")) &&
            !text_contains(path, TEXT("/objects/")));
}

bool catalog_open_bundles(Catalog *catalog, Text folder, const Texts *paths) {
    Arena *arena = catalog->arena;
    Table *shelves = ARENA_NEW(arena, Table);
    Table seen = {.arena = arena};
    shelves->arena = arena;
    for (size_t index = 0; index < paths->count; index++) {
        Text path = path_join(arena, folder, paths->items[index]);
        Text home = path_folder(path);
        if (text_ends_with(path, TEXT("package.yaml"))) {
            shelf_of(shelves, path)->listing = path_name(path);
        } else if (marks_bundle(arena, path)) {
            home = text_among(path_name(home), "manifests metadata") ? path_folder(home) : home;
            if (table_add(&seen, home)) {
                VECTOR_PUSH(arena, &shelf_of(shelves, home)->bundles, home);
            }
        }
    }
    catalog->state = shelves;
    catalog->scan = scan_shelves;
    return seen.count > 0;
}
