#include "net/kubeconfig_files.h"

#include "base/file.h"
#include "value/yaml.h"

#include <stdlib.h>

Text kubeconfig_text(Arena *arena, const Value *value) {
    if (value_is(value, VALUE_INTEGER) || value_is(value, VALUE_FLOAT) || value_is(value, VALUE_BOOLEAN)) {
        return value->spelling ? text_of(value->spelling) : json_text(arena, value);
    }
    return value_text(value);
}

Text kubeconfig_path(Arena *arena, const Value *value) {
    Text path = kubeconfig_text(arena, value);
    return path.length && value->file ? path_join(arena, path_folder(value->file->path), path) : path;
}

static bool merge_section(Arena *arena, const Value *list, const char *key, Table *table, Error *error) {
    if (!value_is(list, VALUE_LIST) && !value_is_empty(list)) {
        return error_set_at(error, value_location(list), "the kubeconfig's %ss must be a list", key);
    }
    Table own = {.arena = arena};
    for (size_t index = 0; index < value_length(list); index++) {
        const Value *entry = value_item(list, index);
        Text name = kubeconfig_text(arena, value_at(entry, "name"));
        if (!table_add(&own, name)) {
            return error_set_at(error, value_location(entry), "the kubeconfig has two %ss named \"%.*s\"",
                                key, TEXT_ARG(name));
        }
        if (!table_get(table, name)) {
            table_put(table, name, value_at(entry, key) ? value_at(entry, key) : value_new_map(arena));
        }
    }
    return true;
}

static bool merge_root(Arena *arena, const Value *root, Text path, KubeconfigFiles *files, Error *error) {
    if (!root) {
        return error_wrap(error, "cannot load the kubeconfig");
    }
    Text kind = text_or(value_text_at(root, "kind"), TEXT("Config"));
    if (!(value_is(root, VALUE_MAP) || value_is(root, VALUE_NULL)) || !text_is(kind, "Config")) {
        return error_set(error, "%.*s is not a kubeconfig", TEXT_ARG(path));
    }
    files->found = true;
    files->current_context =
        text_or(files->current_context, kubeconfig_text(arena, value_at(root, "current-context")));
    return merge_section(arena, value_at(root, "clusters"), "cluster", &files->clusters, error) &&
           merge_section(arena, value_at(root, "users"), "user", &files->users, error) &&
           merge_section(arena, value_at(root, "contexts"), "context", &files->contexts, error);
}

static bool merge_file(Arena *arena, Text path, KubeconfigFiles *files, Error *error) {
    return merge_root(arena, yaml_read_settings(arena, path, error), path, files, error);
}

static bool holds_only(const Table *entries, const char *keys, Error *error) {
    for (size_t index = 0; index < entries->count; index++) {
        const Value *entry = entries->entries[index].value;
        for (size_t member = 0; member < value_member_count(entry); member++) {
            Text key = entry->members[member].key;
            if (!text_among(key, keys) && !value_is_empty(entry->members[member].value)) {
                return error_set(error, "its kubeconfig has \"%.*s\", which is taken only from your own",
                                 TEXT_ARG(key));
            }
        }
    }
    return true;
}

bool kubeconfig_files_parse_foreign(Arena *arena, Text content, KubeconfigFiles *files, Error *error) {
    *files = (KubeconfigFiles){.clusters.arena = arena, .users.arena = arena, .contexts.arena = arena};
    SourceFile *file = source_file_new(arena, TEXT("the Secret's value"), content);
    file->sensitive = true;
    return merge_root(arena, yaml_parse_first(arena, file, error), file->path, files, error) &&
           holds_only(
               &files->clusters,
               "server certificate-authority-data tls-server-name insecure-skip-tls-verify proxy-url disable-compression extensions",
               error) &&
           holds_only(&files->users,
                      "client-certificate-data client-key-data token username password extensions", error);
}

static Texts usual_paths(Arena *arena) {
    Texts paths = {0};
    Text listed = text_of(getenv("KUBECONFIG"));
    Text home = text_of(getenv("HOME"));
    if (!listed.length && home.length) {
        VECTOR_PUSH(arena, &paths, path_join(arena, home, TEXT(".kube/config")));
    }
    Text path;
    while (text_next(&listed, ':', &path)) {
        if (path.length && !texts_contain(&paths, path)) {
            VECTOR_PUSH(arena, &paths, text_copy(arena, path));
        }
    }
    return paths;
}

bool kubeconfig_files_read(Arena *arena, Text explicit_path, KubeconfigFiles *files, Error *error) {
    *files = (KubeconfigFiles){.clusters.arena = arena, .users.arena = arena, .contexts.arena = arena};
    if (explicit_path.length) {
        VECTOR_PUSH(arena, &files->searched, explicit_path);
        return merge_file(arena, explicit_path, files, error);
    }
    files->searched = usual_paths(arena);
    for (size_t index = 0; index < files->searched.count; index++) {
        Text path = files->searched.items[index];
        if (file_kind(path) != FILE_MISSING && !merge_file(arena, path, files, error)) {
            return false;
        }
    }
    return true;
}
