// A rule is a pure function of facts gathered beforehand, in one file with its explanation.
#pragma once

#include "kube/change.h"
#include "kube/snapshot.h"

// Who will carry the upgrade out.
typedef enum Deployer {
    DEPLOYER_ANY,   // `check`: Helm, kubectl or whatever the customer uses
    DEPLOYER_REFIT, // `plan`: what refit handles by itself is no finding
    // A bundle under `check` or `operator`. OLM replaces whole objects, upgrades CRDs and never deletes them,
    // drops unknown fields, makes webhook certificates, and has no way to recreate an object.
    DEPLOYER_OLM,
} Deployer;

typedef enum Operation {
    OPERATION_INSTALL,
    OPERATION_UPGRADE,
    OPERATION_ROLLBACK,
    OPERATION_UNINSTALL,
    OPERATION_STATUS, // compares the recorded release with the cluster
} Operation;

// A pending record that stands in the way.
typedef struct LockFacts {
    int64_t revision; // 0 where there is none
    Text status;
    Text holder;
    Milliseconds age;
    bool has_heartbeat; // refit's; Helm has none
    bool abandoned;     // safe to take over
} LockFacts;

// Each is defined beside the rules that read it. NULL means that it was not gathered.
typedef struct Schemas Schemas;
typedef struct ImageFacts ImageFacts;
typedef struct AccessFacts AccessFacts;

typedef struct Facts {
    Operation operation;
    Deployer deployer;
    const Release *old_release; // NULL on a first install, or for `check` without --from
    const Release *new_release; // empty for an uninstall
    const Releases *graph;      // every release that is planned together with this one
    const Releases *old_graph;  // what they are now, where they are deployed; may be NULL
    Changes changes;
    int kube_minor; // the cluster's, or --kube-version; 0 where neither is known
    const Schemas *schemas;

    const Snapshot *cluster; // NULL for `check`
    LockFacts lock;
    const ImageFacts *images;
    const AccessFacts *access;

    bool follows_catalog; // the catalog has this step, whatever edges the bundle itself names
    bool force_conflicts;
    bool take_ownership;
    bool client_side; // the release was last applied by Helm 3, or by Helm 4 without server-side apply
    Text command;     // the user's command line up to its flags, to build suggestions on
} Facts;

// Whether the object goes to the server: with no cluster to compare with, every one does.
static inline bool facts_send(const Facts *facts, const Change *change) {
    return change->wanted && (!facts->cluster || change_writes(change));
}

typedef struct Rule {
    const char *id;
    // `explain` and docs/rules.md are made from these.
    const char *summary;
    const char *explanation;
    const char *example;
    const char *remedy;
    // NULL for a rule that is reported while reading a source, or by src/explain.
    void (*check)(const Facts *facts, Findings *findings);
} Rule;

// Defined in the rule's own file as `const Rule immutable_field_rule`, and listed in check/rules.c.
size_t rules_count(void);
const Rule *rules_at(size_t index);
const Rule *rules_find(Text id);

// For an id that the user typed: the error suggests the nearest one.
const Rule *rules_require(Text id, Error *error);

// Runs every rule. Findings that an object accepts by annotation are marked allowed.
void rules_check(const Facts *facts, Findings *findings);

// For rollout, which has to know what these rules know.

// Manifests with no object, as from a pipe that failed. Nothing can allow applying them.
bool release_is_empty_input(const Release *release, const Releases *graph, Operation operation);

// Reports the change's refusal, under the rule that its words name.
void server_refused_report(const Change *change, Findings *findings);
