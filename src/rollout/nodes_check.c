#include "rollout/nodes_check.h"

#include "kube/config_data.h"
#include "net/api_discovery.h"
#include "store/history.h"

#define REACH_TIMEOUT SECONDS(3)

static void read_releases(Arena *arena, Api *api, Readiness *readiness, Texts *unread) {
    const Discovery *discovery = readiness->cluster->discovery;
    Records records = {0};
    Error error;
    if (!history_list(arena, api, TEXT(""), &records, &error)) {
        VECTOR_PUSH(arena, unread, TEXT("the stored releases"));
        return;
    }
    Histories *histories = histories_new(arena, api, discovery);
    for (size_t index = 0; index < records.count; index++) {
        histories_prefetch(histories, records.items[index]->name, records.items[index]->namespace);
    }
    for (size_t index = 0; index < records.count; index++) {
        const Record *record = records.items[index];
        const History *history =
            histories_get(histories, record->name, record->namespace, record->format, &error);
        if (!history) {
            VECTOR_PUSH(arena, unread,
                        text_format(arena, "the release %.*s/%.*s", TEXT_ARG(record->namespace),
                                    TEXT_ARG(record->name)));
        } else if (history->previous) {
            VECTOR_PUSH(arena, &readiness->releases, history->previous);
        }
    }
}

static ObjectIds scopes_to_read(Arena *arena, const Discovery *discovery, Text target) {
    ObjectIds scopes = {0};
    VECTOR_PUSH(arena, &scopes, OBJECT_ID("", "Node", TEXT(""), TEXT("")));
    VECTOR_PUSH(arena, &scopes, OBJECT_ID("", "Pod", TEXT(""), TEXT("")));
    VECTOR_PUSH(arena, &scopes, OBJECT_ID("policy", "PodDisruptionBudget", TEXT(""), TEXT("")));
    for (size_t index = 0; index < discovery->kinds.count; index++) {
        const ApiKind *kind = discovery->kinds.items[index];
        if (kind->listable && !text_is(kind->kind, "Event") && api_goes_away(kind, target)) {
            VECTOR_PUSH(arena, &scopes, (ObjectId){.group = kind->group, .kind = kind->kind});
        }
    }
    return scopes;
}

bool nodes_check(Api *api, const Discovery *discovery, Text target, const Texts *replaced_nodes,
                 Findings *findings, Error *error) {
    Arena *arena = findings->arena;
    Snapshot *snapshot = snapshot_new(arena);
    snapshot->discovery = discovery;
    Readiness readiness = {.target = target, .cluster = snapshot, .replaced_nodes = replaced_nodes};
    // The server's own count of requests for what goes away, read before ours add to it.
    ApiResponse metrics =
        api_call(api, arena, (ApiRequest){.path = TEXT("/metrics"), .accept = "text/plain"});
    readiness.metrics = api_succeeded(&metrics) ? metrics.body : TEXT("");
    Reader *reader = reader_new(arena, api, snapshot);
    ObjectIds scopes = scopes_to_read(arena, discovery, target);
    for (size_t index = 0; index < scopes.count; index++) {
        reader_list(reader, scopes.items[index], TEXT(""), TEXT(""));
    }
    Texts unread = {0};
    read_releases(arena, api, &readiness, &unread);
    if (!reader_finish(reader, error)) {
        return false;
    }
    for (size_t index = 0; index < scopes.count; index++) {
        if (reader_refusal(reader, scopes.items[index]).status) {
            VECTOR_PUSH(arena, &unread, kind_plural(arena, scopes.items[index].kind));
        }
    }
    if (!api_succeeded(&metrics)) {
        VECTOR_PUSH(arena, &unread, TEXT("the API server's metrics"));
    }
    readiness_check(&readiness, findings);
    if (unread.count) {
        findings_add(findings, "rbac-gap", SEVERITY_NOTE,
                     "some checks were left out, because you may not read %s",
                     texts_abridge(arena, &unread).data);
    }
    return true;
}

static Api *connect_workload(Arena *arena, Reader *reader, const Fleet *fleet, Error *error) {
    ObjectId id = OBJECT_ID("", "Secret", fleet->namespace,
                            text_format(arena, "%.*s-kubeconfig", TEXT_ARG(fleet->name)));
    reader_get(reader, id);
    if (!reader_finish(reader, error)) {
        return NULL;
    }
    const Object *secret = snapshot_get(reader_snapshot(reader), id);
    Text content = secret ? value_text_at(config_data(arena, secret->value), "value") : TEXT("");
    if (!content.length) {
        error_set(error, "%s is missing or may not be read", object_id_describe(arena, id).data);
        return NULL;
    }
    Api *api = api_open(arena, &(ApiOptions){.foreign_kubeconfig = content}, error);
    if (!api) {
        return NULL;
    }
    ApiResponse answer =
        api_call(api, arena, (ApiRequest){.path = TEXT("/version"), .timeout = REACH_TIMEOUT, .patience = 1});
    if (!api_succeeded(&answer)) {
        error_set(error, "%.*s", TEXT_ARG(answer.message));
        return NULL;
    }
    return api;
}

void nodes_check_workload(Reader *reader, const Fleet *fleet, Text target, const Texts *replaced_nodes,
                          Findings *findings) {
    Error error;
    Api *api = connect_workload(findings->arena, reader, fleet, &error);
    const Discovery *discovery = api ? api_discover(api, findings->arena, &error) : NULL;
    if (!discovery || !nodes_check(api, discovery, target, replaced_nodes, findings, &error)) {
        Finding *finding = findings_add(findings, "node-rollout", SEVERITY_NOTE,
                                        "the workloads of the cluster %.*s were not checked: %s",
                                        TEXT_ARG(fleet->name), error.message);
        finding_set_fix(finding, "from where it can be reached: refit nodes check --to %s",
                        text_shell_word(findings->arena, target).data);
    }
}
