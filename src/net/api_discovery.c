#include "net/api_discovery.h"

#define AGGREGATED(version) "application/json;g=apidiscovery.k8s.io;v=" version ";as=APIGroupDiscoveryList,"
#define ACCEPT_AGGREGATED AGGREGATED("v2") AGGREGATED("v2beta1") "application/json"

// An API group with a server of its own may be dead, and must not hold up every command.
#define EXTENSION_TIMEOUT SECONDS(3)
#define EXTENSION_PATIENCE 200

// One group version, with its resources in either of the server's two forms.
typedef struct Served {
    Text group;
    Text version;
    Text api_version;
    const Value *resources;
    bool failed;
} Served;

typedef struct Survey {
    Arena *arena;
    Api *api;
    VECTOR(Served *) served;
    size_t awaited;
} Survey;

typedef struct Question {
    Survey *survey;
    Served *served;
    ApiResponse response;
} Question;

static void on_answer(const ApiResponse *response, void *context) {
    Question *question = context;
    question->response = *response;
    question->survey->awaited--;
    if (question->served) {
        question->served->resources = value_at(response->value, "resources");
        // A 404 is a group that went away since it was listed.
        question->served->failed = !question->served->resources && response->status != 404;
    }
}

static Question *ask(Survey *survey, ApiRequest request) {
    Question *question = ARENA_NEW(survey->arena, Question);
    question->survey = survey;
    request.arena = survey->arena;
    request.done = on_answer;
    request.context = question;
    survey->awaited++;
    api_send(survey->api, &request);
    return question;
}

static void await_answers(Survey *survey) {
    while (survey->awaited) {
        api_poll(survey->api, SECONDS(1));
    }
}

static Served *add_served(Survey *survey, Text group, Text version) {
    Served *served = ARENA_NEW(survey->arena, Served);
    served->group = group;
    served->version = version;
    served->api_version =
        group.length ? text_format(survey->arena, "%.*s/%.*s", TEXT_ARG(group), TEXT_ARG(version)) : version;
    VECTOR_PUSH(survey->arena, &survey->served, served);
    return served;
}

static bool is_built_in(Text group) {
    return !text_contains(group, TEXT(".")) ||
           (text_ends_with(group, TEXT(".k8s.io")) && !text_ends_with(group, TEXT("metrics.k8s.io")));
}

static void ask_about(Survey *survey, Text group, Text version) {
    ApiKind root = {.group = group, .version = version};
    ApiRequest request = {.path = api_path(survey->arena, &root, (Text){0}, (Text){0})};
    if (!is_built_in(group)) {
        request.timeout = EXTENSION_TIMEOUT;
        request.patience = EXTENSION_PATIENCE;
    }
    ask(survey, request)->served = add_served(survey, group, version);
}

// Before Kubernetes 1.27, each group version takes a request of its own.
static void ask_about_each(Survey *survey, const Value *root) {
    const Value *core_versions = value_at(root, "versions");
    for (size_t index = 0; index < value_length(core_versions); index++) {
        ask_about(survey, (Text){0}, value_text(value_item(core_versions, index)));
    }
    const Value *groups = value_at(root, "groups");
    for (size_t index = 0; index < value_length(groups); index++) {
        const Value *group = value_item(groups, index);
        Text preferred = value_text_at(group, "preferredVersion.version");
        if (preferred.length) {
            ask_about(survey, value_text_at(group, "name"), preferred);
        }
        const Value *versions = value_at(group, "versions");
        for (size_t position = 0; position < value_length(versions); position++) {
            Text version = value_text_at(value_item(versions, position), "version");
            if (!text_equal(version, preferred)) {
                ask_about(survey, value_text_at(group, "name"), version);
            }
        }
    }
}

static void read_root(Survey *survey, const Value *root) {
    ask_about_each(survey, root);
    const Value *groups = value_at(root, "items");
    for (size_t index = 0; index < value_length(groups); index++) {
        const Value *group = value_item(groups, index);
        const Value *versions = value_at(group, "versions");
        for (size_t position = 0; position < value_length(versions); position++) {
            const Value *version = value_item(versions, position);
            Served *served =
                add_served(survey, value_text_at(group, "metadata.name"), value_text_at(version, "version"));
            served->failed = text_is(value_text_at(version, "freshness"), "Stale");
            served->resources = served->failed ? NULL : value_at(version, "resources");
        }
    }
}

static void add_kind(Discovery *discovery, ApiKind kind, const Value *resource) {
    Arena *arena = discovery->arena;
    Text plural = text_or(value_text_at(resource, "resource"), value_text_at(resource, "name"));
    Text name = text_or(value_text_at(resource, "responseKind.kind"), value_text_at(resource, "kind"));
    if (!name.length || text_contains(plural, TEXT("/"))) {
        return;
    }
    kind.kind = text_copy(arena, name);
    kind.resource = text_copy(arena, plural);
    kind.namespaced =
        value_true_at(resource, "namespaced") || text_is(value_text_at(resource, "scope"), "Namespaced");
    kind.listable = value_has_text(value_at(resource, "verbs"), TEXT("list"));
    const Value *short_names = value_at(resource, "shortNames");
    for (size_t index = 0; index < value_length(short_names); index++) {
        VECTOR_PUSH(arena, &kind.short_names, text_copy(arena, value_text(value_item(short_names, index))));
    }
    discovery_add(discovery, kind);
}

static void add_group_version(Discovery *discovery, const Served *served) {
    Arena *arena = discovery->arena;
    ApiKind common = {
        .group = text_copy(arena, served->group),
        .version = text_copy(arena, served->version),
        .api_version = text_copy(arena, served->api_version),
    };
    VECTOR_PUSH(arena, &discovery->api_versions, common.api_version);
    if (served->failed) {
        VECTOR_PUSH(arena, &discovery->failed_api_versions, common.api_version);
    }
    for (size_t index = 0; index < value_length(served->resources); index++) {
        add_kind(discovery, common, value_item(served->resources, index));
    }
}

static void read_version(Discovery *discovery, const Value *version) {
    discovery->git_version = text_copy(discovery->arena, value_text_at(version, "gitVersion"));
    Text major;
    Text minor;
    text_cut(discovery->git_version, TEXT("."), &major, &minor);
    // A server that emulates an older version serves that one's APIs.
    minor = text_or(value_text_at(version, "emulationMinor"), minor);
    const size_t most_digits = 4;
    for (size_t index = 0; index < minor.length && index < most_digits; index++) {
        if (minor.data[index] < '0' || minor.data[index] > '9') {
            break;
        }
        discovery->minor = discovery->minor * 10 + (minor.data[index] - '0');
    }
}

static bool check_root(const Api *api, const ApiResponse *response, Error *error) {
    Text server = api_server(api);
    const Value *root = response->value;
    if (!response->status) {
        return error_set(error, "cannot reach the cluster at %.*s: %.*s", TEXT_ARG(server),
                         TEXT_ARG(response->message));
    }
    if (response->status == 401 || text_contains(response->message, TEXT("\"system:anonymous\""))) {
        Text advice = api_login_advice(api);
        return error_set(error, "the cluster at %.*s did not accept the credentials: %.*s", TEXT_ARG(server),
                         TEXT_ARG(advice));
    }
    if (!api_succeeded(response)) {
        return error_set(error, "the cluster at %.*s did not say what it serves: %.*s", TEXT_ARG(server),
                         TEXT_ARG(response->message));
    }
    return value_at(root, "items") || value_at(root, "groups") || value_at(root, "versions") ||
           error_set(error, "%.*s answers, but not as a Kubernetes API server", TEXT_ARG(server));
}

Discovery *api_discover(Api *api, Arena *arena, Error *error) {
    SCRATCH(scratch);
    Survey survey = {.arena = scratch, .api = api};
    const Question *core = ask(&survey, (ApiRequest){.path = TEXT("/api"), .accept = ACCEPT_AGGREGATED});
    const Question *groups = ask(&survey, (ApiRequest){.path = TEXT("/apis"), .accept = ACCEPT_AGGREGATED});
    const Question *version = ask(&survey, (ApiRequest){.path = TEXT("/version")});
    await_answers(&survey);
    if (!check_root(api, &core->response, error) || !check_root(api, &groups->response, error)) {
        return NULL;
    }
    read_root(&survey, core->response.value);
    read_root(&survey, groups->response.value);
    await_answers(&survey);

    Discovery *discovery = discovery_new(arena);
    read_version(discovery, version->response.value);
    for (size_t index = 0; index < survey.served.count; index++) {
        add_group_version(discovery, survey.served.items[index]);
    }
    return discovery;
}
