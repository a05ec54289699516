#include "check/rule.h"

#include "kube/engines.h"
#include "kube/hook.h"
#include "kube/pod.h"

#define RULE "stored-data-incompatible"

// The claims that a container mounts for writing, by name; a claim template stands for its claims.
static Table claims_of(Arena *arena, const Object *workload, const Value *container) {
    Table volumes = pod_volumes_by_name(arena, pod_spec(workload));
    const Value *templates = value_at(workload->value, "spec.volumeClaimTemplates");
    const Value *mounts = value_at(container, "volumeMounts");
    Table claims = {.arena = arena};
    for (size_t index = 0; index < value_length(mounts); index++) {
        const Value *mount = mounts->items[index];
        Text volume = value_text_at(mount, "name");
        Text claim = value_find_item(templates, "metadata.name", volume)
                         ? volume
                         : value_text_at(table_get(&volumes, volume), "persistentVolumeClaim.claimName");
        Text path = value_text_at(mount, "mountPath");
        if (claim.length && !value_true_at(mount, "readOnly") && !text_contains(path, TEXT("backup")) &&
            !text_contains(path, TEXT("dump"))) {
            table_add(&claims, claim);
        }
    }
    return claims;
}

static Text kept_claim(Arena *arena, const Change *change, const Value *before, const Value *after) {
    Table old_claims = claims_of(arena, change_before(change), before);
    Table new_claims = claims_of(arena, change->wanted, after);
    for (size_t index = 0; index < new_claims.count; index++) {
        if (table_get(&old_claims, new_claims.entries[index].key)) {
            return new_claims.entries[index].key;
        }
    }
    return (Text){0};
}

static bool is_prepared_by(const Object *workload, Text word) {
    const Value *containers = value_at(pod_spec(workload), "initContainers");
    for (size_t index = 0; index < value_length(containers); index++) {
        const Value *container = containers->items[index];
        if (text_contains(value_text_at(container, "name"), word) ||
            text_contains(value_text_at(container, "image"), word) || container_mentions(container, word)) {
            return true;
        }
    }
    return false;
}

// A hook that migrates the application's tables does not reach the engine's files.
static bool has_migration_hook(const Release *release) {
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        Text manifest = object->hook && pod_spec(object) ? object->hook->manifest : TEXT("");
        bool reaches_data = text_contains(manifest, TEXT("claimName")) ||
                            text_contains(manifest, TEXT("dump")) || text_contains(manifest, TEXT("kubectl"));
        if (reaches_data && (text_contains(object->id.name, TEXT("upgrade")) ||
                             text_contains(object->id.name, TEXT("migrat")))) {
            return true;
        }
    }
    return false;
}

static void check_engine(Arena *scratch, const Change *change, const Value *before, const Value *after,
                         Text claim, Findings *findings) {
    EngineJump jump = engine_jump(scratch, value_text_at(before, "image"), value_text_at(after, "image"));
    if (!jump.problem || is_prepared_by(change->wanted, TEXT("upgrade")) ||
        is_prepared_by(change->wanted, TEXT("migrat"))) {
        return;
    }
    bool certain = jump.certain && !has_migration_hook(change->release);
    Finding *finding = findings_add_about(
        findings, RULE, certain ? SEVERITY_ERROR : SEVERITY_WARNING, change->wanted, value_at(after, "image"),
        "moves from %s %.*s to %.*s on the claim %.*s, but %s %s", jump.engine, TEXT_ARG(jump.before),
        TEXT_ARG(jump.after), TEXT_ARG(claim), jump.engine, jump.problem);
    finding_set_fix(finding,
                    "keep the image at %.*s for now; back the data up and migrate it in a step of its own",
                    TEXT_ARG(value_text_at(before, "image")));
}

static const Value *user_of(const Object *workload, const Value *container) {
    const Value *own = value_at(container, "securityContext.runAsUser");
    return value_is(own, VALUE_NULL) ? value_at(pod_spec(workload), "securityContext.runAsUser") : own;
}

static void check_user(const Change *change, const Value *before, const Value *after, Text claim,
                       Findings *findings) {
    const Value *user = user_of(change->wanted, after);
    int64_t earlier = value_integer(user_of(change_before(change), before), -1);
    int64_t now = value_integer(user, 0);
    if (now == 0 || now == earlier ||
        value_integer_at(pod_spec(change->wanted), "securityContext.fsGroup", -1) >= 0 ||
        is_prepared_by(change->wanted, TEXT("chown")) || is_prepared_by(change->wanted, TEXT("chmod"))) {
        return;
    }
    Text writer = earlier < 0 ? TEXT("the image's user")
                              : text_format(findings->arena, "user %lld", (long long)earlier);
    Finding *finding = findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, user,
                                          "now runs as user %lld, but %s wrote the files on the claim %.*s",
                                          (long long)now, writer.data, TEXT_ARG(claim));
    finding_set_fix(
        finding, "set securityContext.fsGroup on the pod, or change the files' owner in an init container");
}

static void check_workload(const Change *change, Findings *findings) {
    SCRATCH(scratch);
    const Value *old_containers = value_at(pod_spec(change_before(change)), "containers");
    Table earlier = pod_containers_by_name(scratch, pod_spec(change_before(change)));
    const Value *containers = value_at(pod_spec(change->wanted), "containers");
    for (size_t index = 0; index < value_length(containers); index++) {
        const Value *after = containers->items[index];
        const Value *before = table_get(&earlier, value_text_at(after, "name"));
        // A container that was renamed most likely kept its place.
        before = before ? before : value_item(old_containers, index);
        Text claim = value_at(after, "volumeMounts") ? kept_claim(scratch, change, before, after) : TEXT("");
        if (claim.length) {
            check_engine(scratch, change, before, after, claim, findings);
            check_user(change, before, after, claim, findings);
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change_writes(change) && change_before(change) &&
            object_is(change->wanted, "Deployment.apps StatefulSet.apps")) {
            check_workload(change, findings);
        }
    }
}

const Rule stored_data_incompatible_rule = {
    .id = RULE,
    .summary = "the new container cannot use the data that the old one left on its volume",
    .explanation =
        "A container keeps its claim, but its image tag moves to a version that does not open the data: another "
        "major version of PostgreSQL, a skipped series of MySQL, MongoDB, Elasticsearch, OpenSearch, Nextcloud or "
        "GitLab, or a downgrade. For RabbitMQ, etcd, Cassandra, InfluxDB, MariaDB and Redis it is a warning. So is "
        "a new `runAsUser` with no `fsGroup`. Init containers that migrate the data or change its owner are taken "
        "into account; a tag that is no version says nothing.",
    .example = "image: postgres:17   # was postgres:16, on the same claim\n",
    .remedy =
        "Back the data up, keep the old image, and migrate in a step of its own, through each version that "
        "the product requires. For a new user, set `fsGroup` or change the files' owner once.",
    .check = check,
};
