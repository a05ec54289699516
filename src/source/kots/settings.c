// What a release is rendered with: values, license, site and version. Later sources win: the release's own
// files, then the last revision, then the command line.
#include "source/kots/application.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/semver.h"
#include "value/yaml.h"

static Text field(Arena *arena, const Value *entry, const char *name) {
    return kots_scalar(arena, value_at(entry, name));
}

// ConfigValues has several fields for one value. Files are kept in base64.
static Value *normal_entry(Arena *arena, const Value *entry) {
    Text value = text_or(field(arena, entry, "value"), field(arena, entry, "valuePlaintext"));
    value = text_or(value, field(arena, entry, "data"));
    Text plain = field(arena, entry, "dataPlaintext");
    Value *normal = value_new_map(arena);
    value_place(normal, value_location(entry));
    value_set_text(arena, normal, "value",
                   value.length || !plain.length ? value : base64_encode(arena, plain));
    for (const char *const *name = (const char *const[]){"filename", "repeatableItem", NULL}; *name; name++) {
        if (field(arena, entry, *name).length) {
            value_set_text(arena, normal, *name, field(arena, entry, *name));
        }
    }
    return normal;
}

// Says whether that changed anything.
static bool put(Application *application, const char *section, Text key, Value *value) {
    Value *map = value_ensure_map(application->arena, application->state, section);
    return !value_equal(value_exchange(application->arena, map, key, value), value);
}

static bool put_all(Application *application, const char *section, const Value *map) {
    bool changed = false;
    for (size_t index = 0; index < value_member_count(map); index++) {
        changed |= put(application, section, map->members[index].key, map->members[index].value);
    }
    return changed;
}

static bool put_values(Application *application, const Value *document) {
    const Value *values = value_at(document, "spec.values");
    bool changed = false;
    if (!value_is(values, VALUE_MAP) && !value_is(values, VALUE_NULL)) {
        kots_fault(application, "values-type", values, "spec.values is %s, not a map of items",
                   value_kind_name(values));
    }
    for (size_t index = 0; index < value_member_count(values); index++) {
        Member member = values->members[index];
        const Value *inner = value_at(member.value, "value");
        if ((!value_is(member.value, VALUE_MAP) && !value_is(member.value, VALUE_NULL)) ||
            value_is(inner, VALUE_MAP) || value_is(inner, VALUE_LIST)) {
            finding_set_fix(kots_fault(application, "values-type", member.value,
                                       "the setting %.*s is not in the form of a config value",
                                       TEXT_ARG(member.key)),
                            "write it as %.*s: {value: \"TEXT\"}", TEXT_ARG(member.key));
        }
        Value *entry = normal_entry(application->arena, member.value);
        // What KOTS exports has an entry with no value for each item that the user has left alone.
        if (inner || entry->count > 1 || value_text_at(entry, "value").length) {
            changed |= put(application, "values", member.key, entry);
        }
    }
    return changed;
}

static bool put_documents(Application *application, const Values *documents) {
    bool changed = false;
    for (size_t index = 0; index < documents->count; index++) {
        const Value *document = documents->items[index];
        if (kots_is_kind(document, "kots.io", "ConfigValues")) {
            changed |= put_values(application, document);
        } else if (kots_is_kind(document, "kots.io", "License") && value_at(document, "spec")) {
            changed |= put(application, "", TEXT("license"), value_at(document, "spec"));
            put(application, "", TEXT("licenseApiVersion"), value_at(document, "apiVersion"));
        } else if (kots_is_kind(document, "kots.io", "Installation Airgap")) {
            put_all(application, "version", value_at(document, "spec"));
        }
    }
    return changed;
}

static bool read_given(Arena *arena, Text path, Values *documents, Error *error) {
    SourceFile *file = source_file_new(arena, path, TEXT(""));
    file->sensitive = true;
    size_t first = documents->count;
    if (!file_read(arena, path, &file->content, error) ||
        !yaml_parse_file(arena, file, documents, NULL, error)) {
        return false;
    }
    for (size_t index = first; index < documents->count; index++) {
        if (!kots_is_kind(documents->items[index], "kots.io", "ConfigValues License Installation")) {
            return error_set_at(error, value_location(documents->items[index]),
                                "this is not a ConfigValues or License document of kots.io");
        }
    }
    return true;
}

// A name that no item has is most often a misspelling, which would leave the item at its default.
static void check_names(Application *application, const Values *given) {
    Values items = kots_items(application);
    Texts names = {0};
    for (size_t index = 0; index < items.count; index++) {
        VECTOR_PUSH(application->arena, &names, value_text_at(items.items[index], "name"));
    }
    for (size_t document = 0; document < given->count && !application->head->incomplete; document++) {
        const Value *values = value_at(given->items[document], "spec.values");
        for (size_t index = 0; index < value_member_count(values); index++) {
            Member member = values->members[index];
            Text name = text_or(value_text_at(member.value, "repeatableItem"), member.key);
            if (texts_contain(&names, name)) {
                continue;
            }
            Finding *finding = findings_add(application->findings, "values-drift", SEVERITY_WARNING,
                                            "the release has no config item %.*s", TEXT_ARG(name));
            finding->location = value_location(member.value);
            Text nearest = texts_nearest(&names, name);
            finding_set_fix(finding, nearest.length ? "did you mean %.*s?" : "take it out of the file%.*s",
                            TEXT_ARG(nearest));
        }
    }
}

static Text digest_of_files(const Application *application) {
    SCRATCH(scratch);
    Buffer digests = {.arena = scratch};
    for (size_t index = 0; index < application->files.count; index++) {
        buffer_add(&digests, sha256_hex(scratch, application->files.items[index].source->content));
    }
    for (size_t index = 0; index < application->archives.count; index++) {
        buffer_add(&digests, sha256_hex(scratch, application->archives.items[index].source->content));
    }
    return sha256_hex(application->arena, buffer_text(&digests));
}

void kots_hide(Application *application, Text secret) {
    if (secret.length) {
        value_push(application->arena, value_at(application->state, "sensitive"),
                   value_new_string(application->arena, secret));
    }
}

bool kots_read_settings(Application *application, Error *error) {
    Arena *arena = application->arena;
    const SourceRequest *request = application->request;
    const KotsOptions *options = request->kots ? request->kots : &(KotsOptions){0};
    Values given = {0};
    for (size_t index = 0; index < options->settings_files.count; index++) {
        if (!read_given(arena, options->settings_files.items[index], &given, error)) {
            return false;
        }
    }
    Text digest = digest_of_files(application);
    for (size_t index = 0; index < application->files.count; index++) {
        application->files.items[index].source =
            kots_take_fixed(application, application->files.items[index].source);
    }
    const Value *earlier = request->previous && request->previous->format == RELEASE_MANIFESTS
                               ? request->previous->config
                               : NULL;
    application->earlier = earlier;
    put_documents(application, &application->fixed);
    put_all(application, "values", value_at(earlier, "values"));
    put_all(application, "site", value_at(earlier, "site"));
    if (value_at(earlier, "license") && !value_at(application->state, "license")) {
        put(application, "", TEXT("license"), value_at(earlier, "license"));
        put(application, "", TEXT("licenseApiVersion"),
            value_new_string(arena, value_text_at(earlier, "licenseApiVersion")));
    }
    bool changed = put_documents(application, &given);
    changed |= put_all(application, "site", options->site);
    changed |= !text_equal(digest, value_text_at(earlier, "version.digest"));
    // As in KOTS, it counts versions and changes of settings. A run that changes neither leaves it alone.
    put(application, "version", TEXT("sequence"),
        value_new_integer(arena, value_integer_at(earlier, "version.sequence", -1) + changed));
    put(application, "version", TEXT("digest"), value_new_string(arena, digest));
    value_set(arena, application->state, "sensitive", value_new_list(arena));
    Text login = kots_license_field(application, TEXT("licenseID"));
    if (login.length) {
        kots_hide(application, login);
        kots_hide(application, kots_docker_config(application, true));
    }
    check_names(application, &given);
    return true;
}

// By version where both have one, and else by their place in the channel. False also where neither tells.
static bool is_before(Arena *arena, const Value *installed, const Value *required) {
    Semver versions[2];
    int64_t cursors[2];
    if (semver_parse(field(arena, installed, "versionLabel"), &versions[0]) &&
        semver_parse(field(arena, required, "versionLabel"), &versions[1])) {
        return semver_compare(&versions[0], &versions[1]) < 0;
    }
    return text_to_integer(field(arena, installed, "updateCursor"), &cursors[0]) &&
           text_to_integer(field(arena, required, "updateCursor"), &cursors[1]) && cursors[0] < cursors[1];
}

void kots_check_required_releases(Application *application) {
    Arena *arena = application->arena;
    const Value *version = value_at(application->state, "version");
    const Value *installed = value_at(application->earlier, "version");
    const Value *required = value_at(version, "requiredReleases");
    if (!value_length(required) || !application->request->previous ||
        application->request->previous->never_deployed) {
        return;
    }
    Text label = text_or(field(arena, installed, "versionLabel"), field(arena, installed, "updateCursor"));
    if (!label.length) {
        findings_add(
            application->findings, "version-skew", SEVERITY_WARNING,
            "some releases may not be skipped, and the installed one does not say which version it is")
            ->location = value_location(required);
    }
    for (size_t index = 0; index < required->count; index++) {
        const Value *step = required->items[index];
        Text name = text_or(field(arena, step, "versionLabel"), field(arena, step, "updateCursor"));
        if (is_before(arena, installed, step) && !text_equal(name, field(arena, version, "versionLabel"))) {
            Finding *finding = findings_add(application->findings, "version-skew", SEVERITY_ERROR,
                                            "the upgrade from %.*s skips the required release %.*s",
                                            TEXT_ARG(label), TEXT_ARG(name));
            finding->location = value_location(step);
            finding_set_fix(finding, "upgrade to %.*s first", TEXT_ARG(name));
        }
    }
}
