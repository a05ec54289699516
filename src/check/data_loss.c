#include "check/rule.h"

#include "check/ledger.h"
#include "kube/api_versions.h"
#include "kube/config_data.h"
#include "kube/data.h"
#include "kube/mounts.h"
#include "kube/pod.h"

#define RULE "data-loss"

bool release_is_empty_input(const Release *release, const Releases *graph, Operation operation) {
    return operation <= OPERATION_UPGRADE && release->format == RELEASE_MANIFESTS &&
           !release->objects.count && !release->incomplete && (!graph || graph->count == 1);
}

static void report_empty_input(const Facts *facts, Findings *findings) {
    Finding *finding = findings_add(findings, RULE, SEVERITY_ERROR,
                                    "the input holds no objects, so applying it would delete all of %.*s",
                                    TEXT_ARG(text_or(facts->new_release->name, TEXT("the release"))));
    finding_set_fix(finding,
                    "check the command or the files that it came from; `refit uninstall` removes a release");
}

static void advise(Finding *finding, const Facts *facts, const Change *change) {
    Text argument = object_id_argument(finding->arena, change->id);
    if (facts->deployer != DEPLOYER_REFIT) {
        finding_set_fix(
            finding,
            "keep it in the release under its old name; or have it annotated with "
            "helm.sh/resource-policy=keep before this upgrade, since the new release comes too late");
    } else if (change->wanted) {
        finding_set_fix(finding,
                        "keep it as it is, or back the data up and then delete it:\n%.*s --allow " RULE ":%s",
                        TEXT_ARG(facts->command), argument.data);
    } else {
        finding_set_fix(finding,
                        "leave it in the cluster: %.*s --keep-data\nor delete it: %.*s --allow " RULE ":%s",
                        TEXT_ARG(facts->command), TEXT_ARG(facts->command), argument.data);
    }
}

static const char *fate(const Facts *facts, const Change *change) {
    const Object *successor = release_find(facts->new_release, change->id);
    if (change->wanted) {
        return change->wanted->role == ROLE_HOOK ? "is a hook that is deleted before it runs"
                                                 : "would be replaced";
    }
    if (successor && successor->role != ROLE_MAIN) {
        return successor->role == ROLE_HOOK ? "becomes a hook, so it would be deleted"
                                            : "moves to crds/, so Helm would delete it";
    }
    return "would be deleted";
}

// Losing such a key loses all that it has encrypted.
static bool holds_a_key(Arena *arena, const Object *secret) {
    static const char *const words[] = {"encrypt",  "master",   "seal",      "fernet",
                                        "root.key", "root-key", "secret_key"};
    const Value *data = config_data(arena, secret->value);
    for (size_t index = 0; index < value_member_count(data); index++) {
        for (size_t word = 0; word < COUNT_OF(words); word++) {
            Text key = text_lower(arena, data->members[index].key);
            if (text_contains(key, text_of(words[word])) && text_contains(key, TEXT("key"))) {
                return true;
            }
        }
    }
    return false;
}

static bool asks_for_storage(const Value *value) {
    for (size_t index = 0; index < value_length(value); index++) {
        if (asks_for_storage(value->items[index])) {
            return true;
        }
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        const Member *member = &value->members[index];
        bool names_storage =
            text_among(member->key, "storage storageSize storageClass storageClassName volume "
                                    "persistence volumeClaimTemplate volumeClaimTemplates");
        if ((names_storage && !value_is_empty(member->value)) || asks_for_storage(member->value)) {
            return true;
        }
    }
    return false;
}

// Its operator may delete the storage through a finalizer, which no owner reference tells.
static bool may_own_data(const Object *object) {
    const Value *spec = value_at(object->value, "spec");
    return !api_group_is_built_in(object->id.group) && asks_for_storage(spec) &&
           !text_among(value_text_at(spec, "deletionPolicy"), "Orphan Retain");
}

static void check_doubtful(Arena *scratch, const Facts *facts, const Change *change, const Object *doomed,
                           Findings *findings) {
    bool is_key = object_is(doomed, "Secret") && holds_a_key(scratch, doomed);
    if (is_key || may_own_data(doomed)) {
        Finding *finding = findings_add_about(findings, RULE, SEVERITY_WARNING, change->previous, NULL,
                                              "%s, and %s", fate(facts, change),
                                              is_key ? "it holds a key that stored data may be encrypted with"
                                                     : "its operator may delete its storage with it");
        finding_set_fix(finding, is_key ? "back it up, and give the same key to whatever takes its place"
                                        : "keep it under its old name, or back its data up first");
    }
}

static void check_deletion(Arena *scratch, const Facts *facts, const DataOwners *owners, const Change *change,
                           Findings *findings) {
    const Object *doomed = facts->cluster ? change->live : change->previous;
    bool spared = (change->wanted && object_id_is(change->id, "StatefulSet.apps")) ||
                  (facts->deployer == DEPLOYER_OLM && object_id_is(change->id, KIND_DEFINITION));
    if (!doomed || spared) {
        return;
    }
    Text stake = data_at_stake(scratch, owners, doomed);
    if (stake.length) {
        advise(findings_add_about(findings, RULE, SEVERITY_ERROR, change_object(change), NULL,
                                  "%s, and with it %s", fate(facts, change), stake.data),
               facts, change);
    } else if (!change->wanted && facts->operation != OPERATION_UNINSTALL) {
        check_doubtful(scratch, facts, change, doomed, findings);
    }
}

// Says whether it reported anything.
static bool check_mount(const Change *change, const Mount *old, const Mounts *mounts, Findings *findings) {
    const Mount *same_place = NULL;
    for (size_t index = 0; index < mounts->count; index++) {
        const Mount *mount = &mounts->items[index];
        bool same_claim = text_equal(mount->claim, old->claim);
        if (text_equal(mount->path, old->path) &&
            (!same_place || text_equal(mount->container, old->container))) {
            same_place = mount;
        }
        // Another place for the same data is the application's business.
        if (same_claim &&
            (text_equal(mount->sub_path, old->sub_path) || !text_equal(mount->path, old->path))) {
            return false;
        }
    }
    Severity severity = same_place && same_place->ephemeral ? SEVERITY_ERROR : SEVERITY_WARNING;
    const char *outcome = !same_place                                 ? "no longer mounts"
                          : same_place->ephemeral                     ? "mounts an emptyDir in place of"
                          : text_equal(same_place->claim, old->claim) ? "mounts another subPath of"
                                                                      : "mounts another volume in place of";
    Finding *finding =
        findings_add_about(findings, RULE, severity, change->wanted, same_place ? same_place->node : NULL,
                           "%s the claim %.*s at %.*s, so it would start without its data", outcome,
                           TEXT_ARG(old->claim), TEXT_ARG(old->path));
    finding_set_fix(finding,
                    "mount the old claim as before, or copy the data first; the claim itself keeps it");
    return true;
}

static void check_mounts(Arena *scratch, const Change *change, Findings *findings) {
    const Object *before = change_before(change);
    Mounts old = before && change->wanted->role == ROLE_MAIN ? mounts_of(scratch, before) : (Mounts){0};
    Mounts now = old.count ? mounts_of(scratch, change->wanted) : (Mounts){0};
    for (size_t index = 0; index < old.count; index++) {
        if (old.items[index].claim.length && check_mount(change, &old.items[index], &now, findings)) {
            return;
        }
    }
}

// Its claims are named after it, so under a new name it gets new, empty ones.
static void check_renamed_set(const Facts *facts, const Change *change, Findings *findings) {
    const Value *templates = value_at(change->previous->value, "spec.volumeClaimTemplates");
    if (!object_id_is(change->id, "StatefulSet.apps") || !value_length(templates) ||
        facts->operation == OPERATION_UNINSTALL || findings_fault(findings, change->id)) {
        return;
    }
    Finding *finding = findings_add_about(findings, RULE, SEVERITY_WARNING, change->previous, NULL,
                                          "leaves the release, and nothing will use its claims %.*s-%.*s-N",
                                          TEXT_ARG(value_text_at(templates->items[0], "metadata.name")),
                                          TEXT_ARG(change->id.name));
    finding_set_fix(finding,
                    "if it was renamed, keep the old name, or it starts with no data; the claims stay");
}

static void check_shrinking_set(const Change *change, Findings *findings) {
    const Value *spec = value_at(change->wanted->value, "spec");
    int64_t shed = change_before(change) ? pod_replicas(change_before(change)) - change_replicas(change) : 0;
    if (shed > 0 && value_length(value_at(spec, "volumeClaimTemplates")) &&
        text_is(value_text_at(spec, "persistentVolumeClaimRetentionPolicy.whenScaled"), "Delete")) {
        Finding *finding =
            findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, value_at(spec, "replicas"),
                               "loses %lld pod%s, whose claims are deleted (whenScaled is Delete)",
                               (long long)shed, text_plural((size_t)shed));
        finding_set_fix(finding, "move their data to the pods that stay, or set whenScaled: Retain");
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    if (release_is_empty_input(facts->new_release, facts->graph, facts->operation)) {
        report_empty_input(facts, findings);
        return;
    }
    DataOwners owners = data_owners(scratch, facts->cluster);
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change_deletes(change)) {
            check_deletion(scratch, facts, &owners, change, findings);
        }
        if (change->action == ACTION_DELETE) {
            check_renamed_set(facts, change, findings);
        } else if (change_writes(change) &&
                   object_id_is(change->id, "Deployment.apps StatefulSet.apps DaemonSet.apps")) {
            check_mounts(scratch, change, findings);
            check_shrinking_set(change, findings);
        }
    }
}

const Rule data_loss_rule = {
    .id = RULE,
    .summary = "the upgrade deletes data, or cuts a workload off from it",
    .explanation =
        "A claim, a volume, a namespace or a CRD that leaves the release is deleted, and its data with it. So "
        "are the claims and machines that a custom resource owns. To Helm, an object that moves to crds/ or "
        "becomes a hook has left the release. No prune, replacement, rollback or uninstall goes on until each "
        "is kept or allowed, and manifests with no object at all, as from a pipe that failed, are never "
        "applied. A workload that swaps its claim for an emptyDir is an error too. One that mounts another "
        "claim or subPath, a StatefulSet that leaves its claims behind or sheds some, and the deletion of a "
        "Secret with an encryption key or of a custom resource that asks for storage are warnings. An object annotated with refit.dev/keep: \"true\" or "
        "helm.sh/resource-policy: keep is left in the cluster.",
    .example = "kind: PersistentVolumeClaim\n"
               "metadata:\n"
               "  name: shop-data   # was: data\n",
    .remedy =
        "Keep the old name, or point the workload at the old claim. `--keep-data` goes on and leaves the "
        "object in the cluster; `--allow data-loss:KIND/NAME` deletes it.",
    .check = check,
};
