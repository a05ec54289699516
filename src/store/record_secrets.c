#include "store/record_secrets.h"

#include "base/codec.h"
#include "base/gzip.h"
#include "base/limits.h"

#include <inttypes.h>

// Names the set of parts, on the head and on each part. Two runs that race for one revision have two sets.
#define PARTS_ANNOTATION "refit.dev/parts"

// The API server's limit, less room for a longer status and description.
#define MOST_SECRET_BYTES (MEBIBYTE - 2048)

enum {
    NOTES_FORMAT = 1
};

static Value *new_secret(Arena *arena, const Record *record, Text name, const char *owner, const char *type) {
    Value *secret = value_new_map(arena);
    value_set_text(arena, secret, "apiVersion", TEXT("v1"));
    value_set_text(arena, secret, "kind", TEXT("Secret"));
    Value *metadata = value_ensure_map(arena, secret, "metadata");
    value_set_text(arena, metadata, "name", name);
    value_set_text(arena, metadata, "namespace", record->namespace);
    Value *labels = value_ensure_map(arena, metadata, "labels");
    value_set_text(arena, labels, "owner", text_of(owner));
    value_set_text(arena, labels, "name", record->name);
    value_set_text(arena, labels, "version", text_format(arena, "%" PRId64, record->revision));
    value_ensure_map(arena, metadata, "annotations");
    value_set_text(arena, secret, "type", text_of(type));
    return secret;
}

static void put_data(Arena *arena, Value *secret, const char *key, Text bytes) {
    value_set_text(arena, value_ensure_map(arena, secret, "data"), key, base64_encode(arena, bytes));
}

static Text get_data(Arena *arena, const Value *secret, const char *key) {
    Text bytes = {0};
    return base64_decode(arena, value_text_at(value_at(secret, "data"), key), &bytes) ? bytes : TEXT("");
}

static Text pack(Arena *arena, const Value *value) {
    SCRATCH(scratch);
    return gzip_compress(arena, json_text(scratch, value));
}

static Value *unpack(Arena *arena, Text bytes, Error *error) {
    Text json = {0};
    if (!gzip_detect(bytes)) {
        json = text_copy(arena, bytes);
    } else if (!gzip_decompress(arena, bytes, &json, error)) {
        return NULL;
    }
    Value *value = json_parse(arena, json, error);
    if (value && !value_is(value, VALUE_MAP)) {
        error_set(error, "it holds %s", value_kind_name(value));
        return NULL;
    }
    return value;
}

static Text part_name(Arena *arena, const Record *record, Text token, size_t index) {
    return text_format(arena, "refit.part.%.*s-%zu.%s", TEXT_ARG(token), index,
                       record_secret_name(arena, record).data);
}

static Text notes_name(Arena *arena, const Record *record) {
    return text_format(arena, "refit.notes.%s", record_secret_name(arena, record).data);
}

static Text split(Arena *arena, const Record *record, Text packed, Values *parts) {
    Text token = hex_encode(arena, random_bytes(arena, 4));
    for (size_t index = 0; packed.length; index++, packed = text_from(packed, MOST_SECRET_BYTES)) {
        Value *part = new_secret(arena, record, part_name(arena, record, token, index), "refit-part",
                                 "refit.dev/part.v1");
        value_put(arena, value_at(part, "metadata.annotations"), TEXT(PARTS_ANNOTATION),
                  value_new_string(arena, token));
        put_data(arena, part, "part", text_slice(packed, 0, MOST_SECRET_BYTES));
        VECTOR_PUSH(arena, parts, part);
    }
    return token;
}

// Helm keeps the user's labels on the Secret alone.
static void carry_labels(Arena *arena, const Record *record, Value *labels) {
    const Value *stored = value_at(record->secret, "metadata.labels");
    for (size_t index = 0; index < value_member_count(stored); index++) {
        if (!value_get(labels, stored->members[index].key)) {
            value_put(arena, labels, stored->members[index].key, stored->members[index].value);
        }
    }
}

Value *record_to_secret(Arena *arena, const Record *record, Values *parts) {
    bool chart = record->format == RELEASE_CHART;
    Value *secret = new_secret(arena, record, record_secret_name(arena, record), chart ? "helm" : "refit",
                               chart ? "helm.sh/release.v1" : "refit.dev/release.v1");
    Value *labels = value_at(secret, "metadata.labels");
    value_set_text(arena, labels, "status", record->status);
    value_set_text(arena, labels, value_at(record->secret, "metadata.uid") ? "modifiedAt" : "createdAt",
                   text_format(arena, "%" PRId64, clock_now() / SECONDS(1)));
    carry_labels(arena, record, labels);
    Text token = object_annotation(record->secret, PARTS_ANNOTATION);
    if (!token.length) {
        Text packed = pack(arena, record->payload);
        if (packed.length / 3 * 4 < MOST_SECRET_BYTES) {
            put_data(arena, secret, "release", base64_encode(arena, packed));
            return secret;
        }
        token = split(arena, record, packed, parts);
    }
    value_put(arena, value_at(secret, "metadata.annotations"), TEXT(PARTS_ANNOTATION),
              value_new_string(arena, token));
    put_data(arena, secret, "release", TEXT("(split by refit, because it is over 1 MiB)"));
    put_data(arena, secret, "info", pack(arena, value_at(record->payload, "info")));
    return secret;
}

Value *record_notes_to_secret(Arena *arena, const Record *record) {
    Value *secret = new_secret(arena, record, notes_name(arena, record), "refit-notes", "refit.dev/notes");
    Value *owner = value_new_map(arena);
    value_set_text(arena, owner, "apiVersion", TEXT("v1"));
    value_set_text(arena, owner, "kind", TEXT("Secret"));
    value_set_text(arena, owner, "name", record_secret_name(arena, record));
    value_set_text(arena, owner, "uid", value_text_at(record->secret, "metadata.uid"));
    Value *owners = value_new_list(arena);
    value_push(arena, owners, owner);
    value_set(arena, value_at(secret, "metadata"), "ownerReferences", owners);
    Value *notes = value_copy_shallow(arena, record->notes);
    value_set(arena, notes, "format", value_new_integer(arena, NOTES_FORMAT));
    put_data(arena, secret, "notes", pack(arena, notes));
    return secret;
}

bool record_owns(const Record *record, const Value *secret) {
    if (text_is(object_label(secret, "owner"), "refit-part")) {
        Text token = object_annotation(record->secret, PARTS_ANNOTATION);
        return token.length && text_equal(token, object_annotation(secret, PARTS_ANNOTATION));
    }
    if (!text_is(object_label(secret, "owner"), "refit-notes")) {
        return false;
    }
    // Notes may outlive their record for a moment. A restore from a backup drops their owner.
    SCRATCH(scratch);
    const Value *owners = value_at(secret, "metadata.ownerReferences");
    return text_equal(value_text_at(secret, "metadata.name"), notes_name(scratch, record)) &&
           text_equal(value_text_at(secret, "metadata.namespace"), record->namespace) &&
           (!owners || value_find_item(owners, "uid", value_text_at(record->secret, "metadata.uid")));
}

static const Value *find_owned(const Record *record, const Values *secrets, Text name) {
    for (size_t index = 0; index < secrets->count; index++) {
        const Value *secret = secrets->items[index];
        if (text_equal(value_text_at(secret, "metadata.name"), name) && record_owns(record, secret)) {
            return secret;
        }
    }
    return NULL;
}

static Value *decode_parts(Arena *arena, const Record *record, const Values *secrets, Error *error) {
    SCRATCH(scratch);
    Text token = object_annotation(record->secret, PARTS_ANNOTATION);
    Buffer packed = {.arena = scratch};
    const Value *part = NULL;
    for (size_t index = 0; (part = find_owned(record, secrets, part_name(scratch, record, token, index)));
         index++) {
        buffer_add(&packed, get_data(scratch, part, "part"));
    }
    Value *payload = unpack(arena, buffer_text(&packed), error);
    Value *info = payload ? unpack(arena, get_data(scratch, record->secret, "info"), error) : NULL;
    if (!info) {
        error_set(error, "one of its parts is missing or damaged");
        return NULL;
    }
    value_set(arena, payload, "info", info);
    return payload;
}

static Value *decode_whole(Arena *arena, const Record *record, Error *error) {
    SCRATCH(scratch);
    Text packed;
    if (!base64_decode(scratch, get_data(scratch, record->secret, "release"), &packed)) {
        error_set(error, "it is not base64");
        return NULL;
    }
    return unpack(arena, packed, error);
}

static bool blame(const Record *record, Error *error) {
    SCRATCH(scratch);
    return error_set(
        error,
        "the release record %s in namespace %.*s cannot be read: %s; restore that Secret from a backup, or delete it to go on without this revision",
        record_secret_name(scratch, record).data, TEXT_ARG(record->namespace), error->message);
}

bool record_decode_notes(Arena *arena, Record *record, const Values *secrets, Error *error) {
    SCRATCH(scratch);
    const Value *secret = find_owned(record, secrets, notes_name(scratch, record));
    Value *notes = secret ? unpack(arena, get_data(scratch, secret, "notes"), error) : NULL;
    if (secret && !notes) {
        return blame(record, error);
    }
    if (value_integer_at(notes, "format", NOTES_FORMAT) > NOTES_FORMAT) {
        error_set(error, "a newer refit wrote it");
        return blame(record, error);
    }
    record->notes = notes;
    return true;
}

bool record_decode(Arena *arena, Record *record, const Values *secrets, Error *error) {
    record->payload = object_annotation(record->secret, PARTS_ANNOTATION).length
                          ? decode_parts(arena, record, secrets, error)
                          : decode_whole(arena, record, error);
    return record->payload ? record_decode_notes(arena, record, secrets, error) : blame(record, error);
}
