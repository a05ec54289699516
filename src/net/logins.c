#include "net/logins.h"

#include "base/codec.h"
#include "base/file.h"
#include "base/process.h"
#include "kube/image_reference.h"
#include "value/json.h"

#include <fnmatch.h>
#include <stdlib.h>

// Docker keeps the login of its own registry under this name.
#define DOCKER_HUB_KEY "https://index.docker.io/v1/"

// A key may be a host, a host with a path, or a URL that ends in the API's version.
static Login login_for_key(Arena *arena, Text key) {
    Login login = {0};
    key = text_without_prefix(text_without_prefix(key, TEXT("https://")), TEXT("http://"));
    text_cut(text_without_suffix(key, TEXT("/")), TEXT("/"), &login.host, &login.path);
    login.host = image_normal_host(arena, login.host);
    if (text_among(login.path, "v1 v2") || text_among(text_slice(login.path, 0, 3), "v1/ v2/")) {
        login.path = text_from(login.path, 3);
    }
    return login;
}

static int compare_paths(const void *left, const void *right) {
    return text_compare(((const Login *)right)->path, ((const Login *)left)->path);
}

// The narrowest come first.
static void add_entries(Arena *arena, const Value *entries, Logins *logins) {
    Logins found = {0};
    for (size_t index = 0; index < value_member_count(entries); index++) {
        const Value *entry = entries->members[index].value;
        Login login = login_for_key(arena, entries->members[index].key);
        login.username = value_text_at(entry, "username");
        login.password = value_text_at(entry, "password");
        login.identity_token = value_text_at(entry, "identitytoken");
        login.registry_token = value_text_at(entry, "registrytoken");
        Text pair;
        if (base64_decode(arena, value_text_at(entry, "auth"), &pair) && pair.length) {
            text_cut(pair, TEXT(":"), &login.username, &login.password);
        }
        if (login.password.length || login.identity_token.length || login.registry_token.length) {
            VECTOR_PUSH(arena, &found, login);
        }
    }
    VECTOR_SORT(&found, compare_paths);
    for (size_t index = 0; index < found.count; index++) {
        VECTOR_PUSH(arena, logins, found.items[index]);
    }
}

static const Value *secret_document(Arena *arena, const Value *secret, Text key) {
    Text content = value_text(value_get(value_at(secret, "stringData"), key));
    Error ignored;
    if (!content.length &&
        !base64_decode(arena, value_text(value_get(value_at(secret, "data"), key)), &content)) {
        return NULL;
    }
    return json_parse(arena, content, &ignored);
}

void logins_from_secret(Arena *arena, const Value *secret, Logins *logins) {
    Text type = value_text_at(secret, "type");
    if (text_is(type, "kubernetes.io/dockerconfigjson")) {
        add_entries(arena, value_at(secret_document(arena, secret, TEXT(".dockerconfigjson")), "auths"),
                    logins);
    } else if (text_is(type, "kubernetes.io/dockercfg")) {
        add_entries(arena, secret_document(arena, secret, TEXT(".dockercfg")), logins);
    }
}

static bool ask_helper(Arena *arena, Text helper, Text host, Logins *logins, Error *error) {
    if (text_contains(helper, TEXT("/"))) {
        return error_set(error, "\"%.*s\" is not the name of a credential helper", TEXT_ARG(helper));
    }
    Process process = {.input = text_is(host, DOCKER_HUB) ? TEXT(DOCKER_HUB_KEY) : host};
    VECTOR_PUSH(arena, &process.arguments, text_format(arena, "docker-credential-%.*s", TEXT_ARG(helper)));
    VECTOR_PUSH(arena, &process.arguments, TEXT("get"));
    Text output = {0};
    if (!process_run(arena, &process, &output, error)) {
        return text_contains(output, TEXT("credentials not found"));
    }
    const Value *answer = json_parse(arena, output, error);
    if (!answer) {
        return error_set(error, "docker-credential-%.*s did not print JSON", TEXT_ARG(helper));
    }
    Login login = {.host = host, .username = value_text_at(answer, "Username")};
    Text secret = value_text_at(answer, "Secret");
    *(text_is(login.username, "<token>") ? &login.identity_token : &login.password) = secret;
    if (secret.length) {
        VECTOR_PUSH(arena, logins, login);
    }
    return true;
}

static Text helper_for(Arena *arena, const Value *config, Text host) {
    const Value *helpers = value_at(config, "credHelpers");
    for (size_t index = 0; index < value_member_count(helpers); index++) {
        if (text_equal(login_for_key(arena, helpers->members[index].key).host, host)) {
            return value_text(helpers->members[index].value);
        }
    }
    return value_text_at(config, "credsStore");
}

static bool read_config(Arena *arena, Text path, Text host, Logins *logins, Error *error) {
    Text content = {0};
    if (file_kind(path) != FILE_MISSING && !file_read(arena, path, &content, error)) {
        return false;
    }
    content = text_trim(text_without_prefix(content, TEXT("\xEF\xBB\xBF")));
    const Value *config = content.length ? json_parse(arena, content, error) : NULL;
    if (content.length && !config) {
        return error_set(error, "%.*s is not valid JSON", TEXT_ARG(path));
    }
    Text helper = helper_for(arena, config, host);
    bool helped = !helper.length || ask_helper(arena, helper, host, logins, error);
    add_entries(arena, value_at(config, "auths"), logins);
    return helped;
}

// `name` below the folder that a variable names, or else `fallback`.
static Text below(Arena *arena, const char *variable, const char *name, Text fallback) {
    Text folder = text_of(getenv(variable));
    return folder.length ? path_join(arena, folder, text_of(name)) : fallback;
}

static Text helm_config(Arena *arena) {
    Text path = below(arena, "HOME", ".config/helm/registry/config.json", (Text){0});
    path = below(arena, "XDG_CONFIG_HOME", "helm/registry/config.json", path);
    path = below(arena, "HELM_CONFIG_HOME", "registry/config.json", path);
    return text_or(text_of(getenv("HELM_REGISTRY_CONFIG")), path);
}

bool logins_of_user(Arena *arena, Text host, Text helm_file, bool helm_first, Logins *logins, Error *error) {
    Text none = {0};
    Text helm = text_or(helm_file, helm_config(arena));
    helm_first = helm_first || helm_file.length;
    Text paths[] = {
        helm_first ? helm : none,
        text_of(getenv("REGISTRY_AUTH_FILE")),
        below(arena, "DOCKER_CONFIG", "config.json", below(arena, "HOME", ".docker/config.json", none)),
        below(arena, "XDG_RUNTIME_DIR", "containers/auth.json", none),
        below(arena, "XDG_CONFIG_HOME", "containers/auth.json",
              below(arena, "HOME", ".config/containers/auth.json", none)),
        helm_first ? none : helm,
    };
    bool all_read = true;
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        if (paths[index].length && !read_config(arena, paths[index], host, logins, error)) {
            all_read = false;
        }
    }
    return all_read;
}

// A star stands for one label at most, and never for the port.
static bool host_matches(Text pattern, Text host) {
    if (!text_contains(pattern, TEXT("*"))) {
        return text_equal(pattern, host);
    }
    SCRATCH(scratch);
    Text sides[] = {pattern, host};
    for (size_t index = 0; index < COUNT_OF(sides); index++) {
        sides[index] = text_replace(scratch, sides[index], TEXT("."), TEXT("/"));
        sides[index] = text_replace(scratch, sides[index], TEXT(":"), TEXT("/:"));
    }
    return fnmatch(sides[0].data, sides[1].data, FNM_PATHNAME) == 0;
}

bool login_matches(const Login *login, Text host, Text repository) {
    return host_matches(login->host, host) && text_starts_with(repository, login->path);
}
