// A running catalog, through the gRPC service `api.Registry` of operator-registry.
#include "source/olm/blobs.h"

#include "base/codec.h"
#include "net/grpc.h"
#include "value/json.h"

// Field numbers of the service's messages.
enum {
    BUNDLE_NAME = 1,
    BUNDLE_PACKAGE = 2,
    BUNDLE_CHANNEL = 3,
    BUNDLE_OBJECTS = 5,
    BUNDLE_IMAGE = 6,
    BUNDLE_SKIP_RANGE = 10,
    BUNDLE_DEPENDENCIES = 11,
    BUNDLE_PROPERTIES = 12,
    BUNDLE_REPLACES = 13,
    BUNDLE_SKIPS = 14,
    BUNDLE_DEPRECATION = 15,
    PROPERTY_TYPE = 1,
    PROPERTY_VALUE = 2,
    DEPRECATION_MESSAGE = 1,
    PACKAGE_NAME = 1,
    PACKAGE_CHANNELS = 2,
    PACKAGE_DEFAULT_CHANNEL = 3,
    PACKAGE_DEPRECATION = 4,
    CHANNEL_NAME = 1,
    CHANNEL_DEPRECATION = 3,
};

typedef struct Server {
    Text address;
    Texts bundles; // one message for each bundle in each of its channels
} Server;

static void give_deprecation(const BlobScan *scan, const char *schema, Text name, Text deprecation) {
    SCRATCH(arena);
    if (!deprecation.length) {
        return;
    }
    Value *blob = blob_new(arena, "olm.deprecations", scan->package, TEXT(""));
    Value *entry = blob_add(arena, blob, "entries");
    value_set(arena, entry, "reference", blob_new(arena, schema, scan->package, name));
    value_set_text(arena, entry, "message", protobuf_text(deprecation, DEPRECATION_MESSAGE));
    scan->visit(blob, (BlobPlace){0}, scan->context);
}

static Value *bundle_blob(Arena *arena, Text message) {
    Value *blob = blob_new(arena, "olm.bundle", protobuf_text(message, BUNDLE_PACKAGE),
                           protobuf_text(message, BUNDLE_NAME));
    value_set_text(arena, blob, "image", protobuf_text(message, BUNDLE_IMAGE));
    Error ignored;
    Text item;
    for (Text rest = message; protobuf_next(&rest, BUNDLE_PROPERTIES, &item);) {
        blob_add_property(arena, blob, protobuf_text(item, PROPERTY_TYPE),
                          json_parse(arena, protobuf_text(item, PROPERTY_VALUE), &ignored));
    }
    for (Text rest = message; protobuf_next(&rest, BUNDLE_DEPENDENCIES, &item);) {
        blob_add_dependency(arena, blob, protobuf_text(item, PROPERTY_TYPE),
                            json_parse(arena, protobuf_text(item, PROPERTY_VALUE), &ignored));
    }
    for (Text rest = message; protobuf_next(&rest, BUNDLE_OBJECTS, &item);) {
        Value *object = value_new_map(arena);
        value_set_text(arena, object, "data", base64_encode(arena, item));
        blob_add_property(arena, blob, TEXT("olm.bundle.object"), object);
    }
    return blob;
}

static void give_bundle(const BlobScan *scan, Text message) {
    SCRATCH(arena);
    Text name = protobuf_text(message, BUNDLE_NAME);
    Value *entry = value_new_map(arena);
    Texts skips = {0};
    Text skip;
    for (Text rest = message; protobuf_next(&rest, BUNDLE_SKIPS, &skip);) {
        VECTOR_PUSH(arena, &skips, skip);
    }
    value_set_text(arena, entry, "name", name);
    value_set_text(arena, entry, "replaces", protobuf_text(message, BUNDLE_REPLACES));
    value_set_text(arena, entry, "skipRange", protobuf_text(message, BUNDLE_SKIP_RANGE));
    value_set(arena, entry, "skips", value_new_texts(arena, &skips));
    Value *channel = blob_new_channel(arena, protobuf_text(message, BUNDLE_PACKAGE),
                                      protobuf_text(message, BUNDLE_CHANNEL), entry);
    scan->visit(bundle_blob(arena, message), (BlobPlace){0}, scan->context);
    scan->visit(channel, (BlobPlace){0}, scan->context);
    give_deprecation(scan, "olm.bundle", name, protobuf_text(message, BUNDLE_DEPRECATION));
}

static bool give_package(const Server *server, const BlobScan *scan, Error *error) {
    SCRATCH(arena);
    Texts answers = {0};
    if (!grpc_call(arena, server->address, "api.Registry/GetPackage",
                   protobuf_encode(arena, PACKAGE_NAME, scan->package), &answers, error)) {
        return false;
    }
    Text message = answers.count ? answers.items[0] : TEXT("");
    Value *blob = blob_new(arena, "olm.package", TEXT(""), scan->package);
    value_set_text(arena, blob, "defaultChannel", protobuf_text(message, PACKAGE_DEFAULT_CHANNEL));
    scan->visit(blob, (BlobPlace){0}, scan->context);
    give_deprecation(scan, "olm.package", TEXT(""), protobuf_text(message, PACKAGE_DEPRECATION));
    Text channel;
    for (Text rest = message; protobuf_next(&rest, PACKAGE_CHANNELS, &channel);) {
        give_deprecation(scan, "olm.channel", protobuf_text(channel, CHANNEL_NAME),
                         protobuf_text(channel, CHANNEL_DEPRECATION));
    }
    return true;
}

static bool scan_server(Catalog *catalog, const BlobScan *scan, Error *error) {
    const Server *server = catalog->state;
    bool has_package = false;
    for (size_t index = 0; index < server->bundles.count; index++) {
        Text message = server->bundles.items[index];
        if (scan->package.length ? text_equal(protobuf_text(message, BUNDLE_PACKAGE), scan->package)
                                 : text_contains(message, scan->word)) {
            give_bundle(scan, message);
            has_package = scan->package.length > 0;
        }
    }
    return !has_package || give_package(server, scan, error);
}

bool catalog_open_server(Catalog *catalog, Text address, Error *error) {
    Server *server = ARENA_NEW(catalog->arena, Server);
    server->address = address;
    catalog->state = server;
    catalog->scan = scan_server;
    return grpc_call(catalog->arena, address, "api.Registry/ListBundles", TEXT(""), &server->bundles, error);
}
