#include "rollout/operator_live.h"

#include "kube/pod.h"
#include "kube/schema.h"
#include "rollout/operator_hops.h"
#include "rollout/surroundings.h"
#include "source/mirrors.h"
#include "source/olm/install.h"

Reader *operator_live_reader(const OperatorUpgrade *upgrade) {
    Snapshot *snapshot = snapshot_new(upgrade->arena);
    snapshot->discovery = upgrade->discovery;
    return reader_new(upgrade->arena, upgrade->api, snapshot);
}

const Object *operator_live_get(const OperatorUpgrade *upgrade, ObjectId id, Error *error) {
    Reader *reader = operator_live_reader(upgrade);
    reader_get(reader, id);
    if (!reader_finish(reader, error)) {
        return NULL;
    }
    const Object *object = snapshot_get(reader_snapshot(reader), id);
    Refusal refusal = reader_refusal(reader, id);
    const char *name = object_id_describe(upgrade->arena, id).data;
    if (!object && refusal.status) {
        error_set(error, "cannot read %s: %.*s", name, TEXT_ARG(refusal.message));
    } else if (!object) {
        error_set(error, "there is no %s", name);
    }
    return object;
}

bool operator_live_versions(const OperatorUpgrade *upgrade, Objects *versions, Error *error) {
    Reader *reader = operator_live_reader(upgrade);
    ObjectId scope = OLM_ID("ClusterServiceVersion", upgrade->id.namespace, TEXT(""));
    reader_list(reader, scope, TEXT("!olm.copiedFrom"), TEXT(""));
    if (!reader_finish(reader, error)) {
        return false;
    }
    *versions = snapshot_list(upgrade->arena, reader_snapshot(reader), scope);
    Refusal refusal = reader_refusal(reader, scope);
    return !refusal.status ||
           error_set(error, "cannot list ClusterServiceVersions: %.*s", TEXT_ARG(refusal.message));
}

// What a Subscription's spec.config lays over each Deployment, as far as it decides where pods can run.
static void configure(Release *release, const Value *config) {
    static const char *const placing[] = {"nodeSelector", "tolerations", "affinity"};
    for (size_t index = 0; index < release->objects.count; index++) {
        Value *pod = pod_spec(release->objects.items[index]);
        for (size_t key = 0; value_is(pod, VALUE_MAP) && key < COUNT_OF(placing); key++) {
            if (value_at(config, placing[key])) {
                value_set(release->arena, pod, placing[key], value_at(config, placing[key]));
            }
        }
        const Value *containers = value_at(config, "resources") ? value_at(pod, "containers") : NULL;
        for (size_t which = 0; which < value_length(containers); which++) {
            if (value_is(containers->items[which], VALUE_MAP)) {
                value_set(release->arena, containers->items[which], "resources",
                          value_at(config, "resources"));
            }
        }
    }
}

static Release *release_of(OperatorUpgrade *upgrade, const OperatorBundle *bundle, const Release *previous,
                           Findings *findings, Error *error) {
    SourceRequest request = {
        .namespace = upgrade->id.namespace, .previous = previous, .mirrors = upgrade->request.mirrors};
    request.watched = text_or(object_annotation(upgrade->installed->value, ANNOTATION_WATCHED), TEXT("*"));
    Release *release = bundle_install(bundle, &request, findings, error);
    if (release) {
        release_resolve(release, upgrade->discovery);
        source_apply_mirrors(&request, release);
        redactor_add_release(upgrade->redactor, release);
    }
    return release;
}

// OLM names roles and webhook configurations anew for each version, so ours are never found in the cluster.
static bool read_changes(Reader *reader, Facts *facts, Error *error) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        reader_get(reader, facts->changes.items[index]->id);
    }
    if (!reader_finish(reader, error)) {
        return false;
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        Change *change = facts->changes.items[index];
        change->live = snapshot_get(facts->cluster, change->id);
        if (!change->wanted) {
            continue;
        }
        bool is_known = change->live || (change->previous && object_is(change->wanted, "Deployment.apps") &&
                                         snapshot_presence(facts->cluster, change->id) != PRESENCE_ABSENT);
        change->action = is_known ? ACTION_UPDATE : ACTION_CREATE;
        change->body = change->wanted->value;
        change->result = change->wanted->value;
        change->restarts = is_known && pod_template(change->wanted);
        if (change->live && object_is(change->live, KIND_DEFINITION)) {
            reader_list(reader, definition_resources(change->live->value), TEXT(""), TEXT(""));
        }
    }
    return reader_finish(reader, error);
}

static bool judge(OperatorUpgrade *upgrade, const Release *old, Release *release, Findings *findings,
                  Error *error) {
    Arena *arena = upgrade->arena;
    Reader *reader = operator_live_reader(upgrade);
    Releases graph = {0};
    VECTOR_PUSH(arena, &graph, release);
    Facts facts = {.operation = old ? OPERATION_UPGRADE : OPERATION_INSTALL,
                   .deployer = DEPLOYER_OLM,
                   .old_release = old,
                   .new_release = release,
                   .graph = &graph,
                   .changes = changes_between(arena, old, release),
                   .kube_minor = upgrade->discovery->minor,
                   .cluster = reader_snapshot(reader),
                   .follows_catalog = true};
    if (!read_changes(reader, &facts, error)) {
        return false;
    }
    facts.schemas = schemas_new(arena, facts.kube_minor, &graph, facts.cluster);
    if (!surroundings_read(arena, upgrade->api, reader, &facts, false, error) ||
        !image_lookup(arena, &upgrade->images, upgrade->api, reader, &(Facts *){&facts}, 1, error)) {
        return false;
    }
    rules_check(&facts, findings);
    return true;
}

bool operator_live_check(OperatorUpgrade *upgrade, const OperatorBundle *bundle, const Object *replaced,
                         Error *error) {
    Arena *arena = upgrade->arena;
    Findings found = {.arena = arena};
    OperatorBundle running = bundle_new(arena, TEXT(""));
    running.csv = replaced ? object_new(arena, value_copy(arena, replaced->value)) : NULL;
    Release *old = replaced ? release_of(upgrade, &running, NULL, &(Findings){.arena = arena}, error) : NULL;
    Release *release = old || !replaced ? release_of(upgrade, bundle, old, &found, error) : NULL;
    if (!release) {
        return false;
    }
    if (replaced == upgrade->installed) {
        configure(release, value_at(upgrade->subscription->value, "spec.config"));
    }
    if (!judge(upgrade, old, release, &found, error)) {
        return false;
    }
    Text version = bundle->csv ? value_text_at(bundle->csv->value, "spec.version") : TEXT("");
    hops_pass_on(&found, text_or(version, release->source), &upgrade->reported, &upgrade->findings);
    return true;
}
