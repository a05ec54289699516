#include "source/olm/catalog.h"

#include "base/codec.h"
#include "base/file.h"
#include "source/olm/unpack.h"

#define KIND_WITHIN_BYTES ((size_t)100)

typedef struct Collector {
    Arena *arena;
    Package *package;
} Collector;

static bool is_wanted(Text relative, FileKind kind, void *context) {
    (void)context;
    SCRATCH(scratch);
    return !text_starts_with(path_name(relative), TEXT(".")) &&
           (kind == FILE_FOLDER ||
            text_among(text_lower(scratch, path_extension(relative)), ".yaml .yml .json"));
}

Catalog *catalog_open(Arena *arena, const SourceRequest *request, Error *error) {
    Catalog *catalog = ARENA_NEW(arena, Catalog);
    *catalog = (Catalog){.arena = arena, .name = request->path};
    Text folder = request->path;
    Texts paths = {0};
    if (bundle_is_image(folder) && !unpack_catalog(arena, request, request->path, &folder, error)) {
        return NULL;
    }
    if (file_kind(folder) != FILE_FOLDER) {
        VECTOR_PUSH(arena, &paths, request->path);
        return catalog_open_files(catalog, TEXT(""), &paths, error) ? catalog : NULL;
    }
    bool opened =
        file_walk(arena, folder, is_wanted, NULL, &paths, error) &&
        (catalog_open_bundles(catalog, folder, &paths) || catalog_open_files(catalog, folder, &paths, error));
    return opened ? catalog : NULL;
}

static CatalogBundle *bundle_named(const Collector *collector, Text name) {
    CatalogBundle *bundle = table_get(&collector->package->bundles, name);
    if (!bundle) {
        bundle = ARENA_NEW(collector->arena, CatalogBundle);
        bundle->name = text_copy(collector->arena, name);
        table_put(&collector->package->bundles, bundle->name, bundle);
    }
    return bundle;
}

static void add_requirement(Arena *arena, CatalogBundle *bundle, const Value *property) {
    for (size_t index = 0; index < bundle->requirements.count; index++) {
        if (value_equal(bundle->requirements.items[index], property)) {
            return;
        }
    }
    VECTOR_PUSH(arena, &bundle->requirements, value_detach(arena, property));
}

static void collect_bundle(const Collector *collector, const Value *blob, BlobPlace place) {
    Arena *arena = collector->arena;
    CatalogBundle *bundle = bundle_named(collector, value_text_at(blob, "name"));
    const Value *properties = value_at(blob, "properties");
    const Value *identity = value_find_item(properties, "type", TEXT("olm.package"));
    if (bundle->version.original.length ||
        !semver_parse(text_copy(arena, value_text_at(identity, "value.version")), &bundle->version)) {
        return;
    }
    for (size_t index = 0; index < value_length(properties); index++) {
        Text type = value_text_at(properties->items[index], "type");
        if (text_among(type, "olm.gvk.required olm.package.required olm.constraint")) {
            add_requirement(arena, bundle, properties->items[index]);
        }
    }
    // Only a blob that was made here may name a folder.
    bundle->folder = place.file ? TEXT("") : text_copy(arena, value_text_at(blob, "folder"));
    bundle->image = text_copy(arena, value_text_at(blob, "image"));
    bundle->is_inline =
        value_at(value_find_item(properties, "type", TEXT("olm.bundle.object")), "value.data") != NULL;
    bundle->place = place;
    bundle->blob = bundle->is_inline && !place.file ? value_detach(arena, blob) : NULL;
}

// A name such as 4.10 is often left without quotes.
static Text name_at(const Value *holder, const char *path) {
    const Value *name = value_at(holder, path);
    return value_is(name, VALUE_FLOAT) || value_is(name, VALUE_INTEGER) ? text_of(name->spelling)
                                                                        : value_text(name);
}

static Channel *channel_named(const Collector *collector, Text name) {
    Channel *channel = table_get(&collector->package->channels, name);
    if (!channel) {
        channel = ARENA_NEW(collector->arena, Channel);
        channel->name = name;
        table_put(&collector->package->channels, name, channel);
    }
    return channel;
}

static void collect_channel(const Collector *collector, const Value *blob) {
    Channel *channel = channel_named(collector, name_at(blob, "name"));
    channel->node = value_at(blob, "name");
    const Value *entries = value_at(blob, "entries");
    for (size_t index = 0; index < value_length(entries); index++) {
        const Value *node = entries->items[index];
        ChannelEntry *entry = ARENA_NEW(collector->arena, ChannelEntry);
        entry->bundle = bundle_named(collector, value_text_at(node, "name"));
        entry->edges = (Edges){value_text_at(node, "replaces"), value_at(node, "skips"),
                               value_text_at(node, "skipRange")};
        entry->node = node;
        VECTOR_PUSH(collector->arena, &channel->entries, entry);
    }
}

static void collect_deprecations(const Collector *collector, const Value *blob) {
    const Value *entries = value_at(blob, "entries");
    for (size_t index = 0; index < value_length(entries); index++) {
        Text schema = value_text_at(entries->items[index], "reference.schema");
        Text name = name_at(entries->items[index], "reference.name");
        Text message =
            text_or(text_trim(value_text_at(entries->items[index], "message")), TEXT("no reason given"));
        if (text_is(schema, "olm.bundle")) {
            bundle_named(collector, name)->deprecation = message;
        } else if (text_is(schema, "olm.channel")) {
            channel_named(collector, name)->deprecation = message;
        } else {
            collector->package->deprecation = message;
        }
    }
}

static void collect(const Value *blob, BlobPlace place, void *context) {
    const Collector *collector = context;
    Text schema = value_text_at(blob, "schema");
    Text package = value_text_at(blob, text_is(schema, "olm.package") ? "name" : "package");
    if (!text_equal(package, collector->package->name)) {
        return;
    }
    if (text_is(schema, "olm.bundle")) {
        collect_bundle(collector, blob, place);
        return;
    }
    // Read again to last, so that findings can point into it.
    Error impossible;
    blob =
        place.file ? blob_read(collector->arena, place, &impossible) : value_detach(collector->arena, blob);
    if (text_is(schema, "olm.package")) {
        collector->package->default_channel = name_at(blob, "defaultChannel");
    } else if (text_is(schema, "olm.channel")) {
        collect_channel(collector, blob);
    } else if (text_is(schema, "olm.deprecations")) {
        collect_deprecations(collector, blob);
    }
}

bool catalog_package(Catalog *catalog, Text name, Package *package, Error *error) {
    Arena *arena = catalog->arena;
    *package = (Package){.name = name, .channels = {.arena = arena}, .bundles = {.arena = arena}};
    Collector collector = {arena, package};
    if (!name.length) {
        return error_set(error, "the package has no name");
    }
    return catalog->scan(catalog, &(BlobScan){.package = name, .visit = collect, .context = &collector},
                         error);
}

static void collect_name(const Value *blob, BlobPlace place, void *context) {
    (void)place;
    Table *names = context;
    Text name = text_or(value_text_at(blob, "package"), value_text_at(blob, "name"));
    if (name.length && !table_get(names, name)) {
        table_add(names, text_copy(names->arena, name));
    }
}

Texts catalog_package_names(Catalog *catalog) {
    Table found = {.arena = catalog->arena};
    Error ignored;
    catalog->scan(catalog, &(BlobScan){.word = TEXT("olm.channel"), .visit = collect_name, .context = &found},
                  &ignored);
    Texts names = {0};
    for (size_t index = 0; index < found.count; index++) {
        VECTOR_PUSH(catalog->arena, &names, found.entries[index].key);
    }
    return names;
}

// Each object is one line of JSON. That into which most findings point is given lines to show.
static void add_inline(Arena *arena, OperatorBundle *bundle, Text text, Findings *findings) {
    SCRATCH(scratch);
    Error ignored;
    const Value *csv =
        text_contains(text_slice(text, 0, KIND_WITHIN_BYTES), TEXT("\"ClusterServiceVersion\""))
            ? json_parse(scratch, text, &ignored)
            : NULL;
    if (!csv) {
        bundle_add_text(bundle, text_format(arena, "object-%zu", bundle->contents->objects.count + 1), text,
                        findings);
        return;
    }
    Buffer indented = {.arena = arena};
    json_write(&indented, csv, (JsonStyle){.indent = 2});
    bundle_add_text(bundle, TEXT("clusterserviceversion.json"), buffer_text(&indented), findings);
}

static bool read_inline(Arena *arena, const CatalogBundle *listed, OperatorBundle *bundle, Findings *findings,
                        Error *error) {
    SCRATCH(scratch);
    const Value *blob = listed->blob ? listed->blob : blob_read(scratch, listed->place, error);
    const Value *properties = value_at(blob, "properties");
    *bundle = bundle_new(arena, listed->name);
    for (size_t index = 0; index < value_length(properties); index++) {
        Text text;
        if (!text_is(value_text_at(properties->items[index], "type"), "olm.bundle.object")) {
            continue;
        }
        if (!base64_decode(arena, value_text_at(properties->items[index], "value.data"), &text)) {
            return error_set(error, "one of its objects is not base64");
        }
        add_inline(arena, bundle, text, findings);
    }
    if (listed->place.file) {
        file_window_release(listed->place.file->content);
    }
    bundle_finish(bundle, findings);
    return blob != NULL;
}

bool catalog_bundle_read(Arena *arena, const CatalogBundle *listed, const SourceRequest *request,
                         OperatorBundle *bundle, Findings *findings, Error *error) {
    if (listed->folder.length) {
        return bundle_read_folder(arena, listed->folder, listed->folder, bundle, findings, error);
    }
    if (listed->is_inline) {
        return read_inline(arena, listed, bundle, findings, error);
    }
    if (listed->image.length) {
        return bundle_read_image(arena, request, listed->image, bundle, findings, error);
    }
    return error_set(error, "the catalog has no manifests for it");
}
