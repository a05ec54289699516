#include "kube/machine_template.h"

#include "base/codec.h"
#include "base/semver.h"
#include "value/json.h"
#include "value/path.h"

#include <ctype.h>
#include <inttypes.h>

#define MACHINE_SPEC "spec.template.spec"

// Where the providers name an image, below spec.template.spec.
static const char *const IMAGE_FIELDS[] = {
    "template",
    "image",
    "customImage",
    "imageName",
    "imageID",
    "imageId",
    "imageUUID",
    "templateID",
    "ami.id",
    "image.id",
    "image.name",
    "image.url",
    "image.uuid",
    "image.filter.name",
    "image.imageRef.name",
    "image.marketplace.version",
    "image.computeGallery.version",
    "image.sharedGallery.version",
    "template.name",
    "template.id",
    "backend.docker.customImage",
};

static bool has_number(Text text, Text number) {
    for (size_t start = 0; start + number.length <= text.length; start++) {
        size_t end = start + number.length;
        if (text_equal(text_slice(text, start, end), number) &&
            (!start || !isdigit((unsigned char)text.data[start - 1])) &&
            (end == text.length || !isdigit((unsigned char)text.data[end]))) {
            return true;
        }
    }
    return false;
}

static Text spell(Arena *arena, Text version, char separator) {
    Semver parsed = {0};
    (void)semver_parse(version, &parsed);
    return text_format(arena, "%" PRIu64 "%c%" PRIu64 "%c%" PRIu64, parsed.major, separator, parsed.minor,
                       separator, parsed.patch);
}

bool text_names_version(Text text, Text version) {
    SCRATCH(scratch);
    return version_minor(version) >= 0 &&
           (has_number(text, spell(scratch, version, '.')) || has_number(text, spell(scratch, version, '-')));
}

static const Value *find_version(const Value *value, Text version) {
    const Value *found = value_text(value).length && text_names_version(value->text, version) ? value : NULL;
    for (size_t index = 0; !found && index < value_length(value); index++) {
        found = find_version(value->items[index], version);
    }
    for (size_t index = 0; !found && index < value_member_count(value); index++) {
        Text key = value->members[index].key;
        bool is_label =
            text_among(key, "metadata tags additionalTags labels additionalLabels annotations description");
        found = is_label ? NULL : find_version(value->members[index].value, version);
    }
    return found;
}

const Value *machine_template_image(const Object *template, Text version) {
    const Value *spec = value_at(template->value, MACHINE_SPEC);
    const Value *found = find_version(spec, version);
    for (size_t index = 0; !found && index < COUNT_OF(IMAGE_FIELDS); index++) {
        const Value *field = value_at(spec, IMAGE_FIELDS[index]);
        found = value_text(field).length || value_is(field, VALUE_INTEGER) ? field : NULL;
    }
    return found;
}

// A string stays one; a new field is typed as it reads.
static Value *typed_like(Arena *arena, const Value *old, Text text) {
    int64_t number = 0;
    if (!value_is(old, VALUE_STRING) && text_to_integer(text, &number)) {
        return value_new_integer(arena, number);
    }
    if (!value_is(old, VALUE_STRING) && text_among(text, "true false")) {
        return value_new_boolean(arena, text_is(text, "true"));
    }
    return value_new_string(arena, text);
}

bool setting_apply(Arena *arena, Value *root, Text setting, Error *error) {
    Text path;
    Text text;
    if (!text_cut(setting, TEXT("="), &path, &text) || !path.length) {
        return error_set(error, "expected PATH=VALUE, not \"%.*s\"", TEXT_ARG(setting));
    }
    path = text_without_prefix(text_without_prefix(path, TEXT(".")), TEXT(MACHINE_SPEC "."));

    Value *old = (Value *)value_nearest(root, path);
    if (old != root && text_equal(value_path_to(arena, root, old), path)) {
        if (value_is(old, VALUE_MAP) || value_is(old, VALUE_LIST)) {
            return error_set(error, "%.*s is %s; name a field in it", TEXT_ARG(path), value_kind_name(old));
        }
        *old = *typed_like(arena, old, text);
        return true;
    }
    if (text_contains(path, TEXT("[")) || !value_is(old, VALUE_MAP)) {
        return error_set(error, "there is no place for %.*s", TEXT_ARG(path));
    }
    size_t dot = text_find_last(path, TEXT("."));
    Value *parent = dot == TEXT_NOT_FOUND
                        ? root
                        : value_ensure_map(arena, root, text_string(arena, text_slice(path, 0, dot)));
    value_put(arena, parent, dot == TEXT_NOT_FOUND ? path : text_from(path, dot + 1),
              typed_like(arena, NULL, text));
    return true;
}

// The name up to a version in it, as "workers" is of workers-v1-21-8.
static Text name_stem(Text name) {
    for (size_t index = 1; index + 4 < name.length; index++) {
        Text rest = text_without_prefix(text_from(name, index + 1), TEXT("v"));
        if (name.data[index] == '-' && rest.length > 4 && rest.data[0] == '1' && strchr(".-", rest.data[1]) &&
            isdigit((unsigned char)rest.data[2]) && isdigit((unsigned char)rest.data[3])) {
            return text_slice(name, 0, index);
        }
    }
    return name;
}

Value *machine_template_derive(Arena *arena, const Object *template, Value *spec, Text version,
                               bool is_second) {
    // The name goes into a label's value, which holds 63 bytes.
    const size_t longest_stem = 44;
    Text hash = is_second ? text_slice(sha256_hex(arena, json_text(arena, spec)), 0, 5) : TEXT("");
    Text name = text_format(arena, "%.*s-%s%s%.*s",
                            TEXT_ARG(text_slice(name_stem(template->id.name), 0, longest_stem)),
                            spell(arena, version, '-').data, is_second ? "-" : "", TEXT_ARG(hash));
    Value *value = value_new_map(arena);
    value_set_text(arena, value, "apiVersion", template->api_version);
    value_set_text(arena, value, "kind", template->id.kind);
    Value *metadata = value_ensure_map(arena, value, "metadata");
    value_set_text(arena, metadata, "name", name);
    value_set_text(arena, metadata, "namespace", template->id.namespace);
    // Labels of a deployer are left behind, or it would prune what it does not know.
    const Value *labels = value_at(template->value, "metadata.labels");
    for (size_t index = 0; index < value_member_count(labels); index++) {
        if (text_contains(labels->members[index].key, TEXT(CLUSTER_API "/"))) {
            value_put(arena, value_ensure_map(arena, metadata, "labels"), labels->members[index].key,
                      labels->members[index].value);
        }
    }
    value_set(arena, value, "spec", spec);
    return value;
}

static ProviderFault fault_of(Arena *arena, Text reason, Text message, bool is_terminal) {
    static const char *const signs[] = {"invalid",        "notfound", "not found",
                                        "does not exist", "no such",  "unsupported"};
    Text said = text_format(arena, "%.*s%s%.*s", TEXT_ARG(reason),
                            reason.length && message.length ? ": " : "", TEXT_ARG(message));
    Text lower = text_lower(arena, said);
    ProviderFault fault = {said, is_terminal, false};
    for (size_t index = 0; index < COUNT_OF(signs); index++) {
        fault.would_repeat = fault.would_repeat || text_contains(lower, text_of(signs[index]));
    }
    // A machine that has vanished says nothing about its template.
    fault.would_repeat = fault.would_repeat && !text_contains(lower, TEXT("instance")) &&
                         !text_contains(lower, TEXT("vmnotfound"));
    // A provider that still tries, and still lacks room or fails by itself, would do so with the next one
    // too.
    fault.would_repeat |=
        !is_terminal && (text_is(reason, "InternalError") || text_contains(lower, TEXT("quota")));
    return fault;
}

static bool is_error(const Value *condition) {
    Text reason = value_text_at(condition, "reason");
    Text type = value_text_at(condition, "type");
    // What concerns the node is judged by its age, and these two are false when all is well.
    if (text_is(value_text_at(condition, "status"), "True") ||
        text_among(type, "NodeHealthy NodeReady Paused Deleting") || text_is(reason, "InspectionFailed")) {
        return false;
    }
    return text_among(value_text_at(condition, "severity"), "Error") ||
           text_contains(reason, TEXT("Error")) || text_contains(reason, TEXT("Failed")) ||
           text_contains(reason, TEXT("Invalid"));
}

ProviderFault provider_fault(Arena *arena, const Object *object) {
    const Value *status = object ? value_at(object->value, "status") : NULL;
    const Value *places[] = {status, value_at(status, "deprecated.v1beta1"), value_at(status, "v1beta2")};
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        Text reason = value_text_at(places[place], "failureReason");
        Text message = value_text_at(places[place], "failureMessage");
        if (reason.length || message.length) {
            return fault_of(arena, reason, message, true);
        }
    }
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        const Value *conditions = value_at(places[place], "conditions");
        // Summaries come first in the list, and the particular conditions last.
        for (size_t count = value_length(conditions); count; count--) {
            const Value *condition = conditions->items[count - 1];
            if (is_error(condition)) {
                return fault_of(arena, value_text_at(condition, "reason"),
                                value_text_at(condition, "message"), false);
            }
        }
    }
    return (ProviderFault){0};
}
