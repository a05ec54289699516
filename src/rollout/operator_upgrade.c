#include "rollout/operator_live.h"

#include "kube/components.h"
#include "rollout/run.h"
#include "source/olm/install_plan.h"
#include "value/json_patch.h"

#define RULE "operator-stuck"

// Holds the Subscription's own approval mode while refit has set it to Manual, so that a later run restores
// it.
#define ANNOTATION_APPROVAL "refit.dev/approval"

// Changed to wake OLM, which does not always look at a Subscription again once the old version is gone.
#define ANNOTATION_WOKEN "refit.dev/woken"
#define WAKING_INTERVAL SECONDS(3)
#define MOST_WAKINGS 10

// OLM does not say when it has looked at a Subscription. This long without news is taken for its answer.
#define OLM_QUIET SECONDS(20)

// A new operator needs its predecessor's lease, and a moment, before the status of a resource is its own.
#define HANDOVER SECONDS(5)

typedef struct Driver {
    OperatorUpgrade *upgrade;
    size_t done; // InstallPlans
    size_t wakings;
    bool has_approved;
    Text expected;   // the version that is to be planned next; empty where the catalog is not known
    Text stale_plan; // one from before the Subscription was changed, or one that is done
    Milliseconds since;
} Driver;

typedef Health Judge(Arena *arena, const Task *task, const Object *object, const Snapshot *snapshot);

static Finding *fail(const Driver *driver, const Error *error) {
    return findings_add(&driver->upgrade->findings, RULE, SEVERITY_ERROR, "%s", error->message);
}

static void say(const Driver *driver, Text line) {
    driver->upgrade->progress->say(driver->upgrade->progress, line);
}

static const ApiKind *kind_of(const OperatorUpgrade *upgrade, ObjectId id) {
    return discovery_find(upgrade->discovery, id.group, TEXT(""), id.kind);
}

static bool patch(const Driver *driver, ObjectId id, const char *type, const Value *body) {
    OperatorUpgrade *upgrade = driver->upgrade;
    Arena *arena = upgrade->arena;
    Text path = api_path(arena, kind_of(upgrade, id), id.namespace, id.name);
    ApiResponse response =
        api_call(upgrade->api, arena,
                 (ApiRequest){"PATCH", text_format(arena, "%.*s?fieldManager=refit", TEXT_ARG(path)), type,
                              json_text(arena, body)});
    if (!api_succeeded(&response)) {
        findings_add(&upgrade->findings, "server-refused", SEVERITY_ERROR, "%s cannot be changed: %.*s",
                     object_id_describe(arena, id).data, TEXT_ARG(response.message))
            ->object = id;
    }
    return api_succeeded(&response);
}

static bool await(Driver *driver, StepKind kind, const Objects *objects, Judge *judge) {
    OperatorUpgrade *upgrade = driver->upgrade;
    Steps steps = {.arena = upgrade->arena};
    for (size_t index = 0; index < objects->count; index++) {
        const Object *object = objects->items[index];
        Task *task = task_new(upgrade->arena, kind_of(upgrade, object->id), object, NULL, true);
        task->judge = judge;
        task->context = driver;
        steps_add(&steps, kind, task);
    }
    steps_sort(&steps);
    Run run = {.arena = upgrade->arena,
               .api = upgrade->api,
               .discovery = upgrade->discovery,
               .live = reader_snapshot(operator_live_reader(upgrade)),
               .redactor = upgrade->redactor,
               .progress = upgrade->progress,
               .findings = &upgrade->findings,
               .timeout = upgrade->timeout,
               .fail_fast = upgrade->fail_fast};
    driver->since = clock_steady();
    size_t errors = findings_count(&upgrade->findings, SEVERITY_ERROR);
    bool succeeded = run_steps(&run, &steps);
    if (!succeeded && errors == findings_count(&upgrade->findings, SEVERITY_ERROR)) {
        findings_add_about(&upgrade->findings, RULE, SEVERITY_ERROR, objects->items[0], NULL,
                           "has not moved on: %.*s", TEXT_ARG(text_or(run.reason, TEXT("OLM has stopped"))));
    }
    return succeeded;
}

// Gives the object as it is afterwards, or NULL after a finding.
static const Object *await_one(Driver *driver, ObjectId id, Judge *judge) {
    Error error;
    Object *object = (Object *)operator_live_get(driver->upgrade, id, &error);
    if (object && !await(driver, STEP_WAIT, &(Objects){&object, 1, 1}, judge)) {
        return NULL;
    }
    const Object *after = object ? operator_live_get(driver->upgrade, id, &error) : NULL;
    if (!after) {
        fail(driver, &error);
    }
    return after;
}

static bool is_quiet(const Driver *driver) {
    return clock_steady() - driver->since > OLM_QUIET;
}

static bool has_new_plan(const Driver *driver, const Object *subscription) {
    Text current = value_text_at(subscription->value, "status.currentCSV");
    return current.length && !text_equal(current, driver->upgrade->installed->id.name) &&
           subscription_plan(subscription).name.length &&
           (!text_equal(subscription_plan(subscription).name, driver->stale_plan) ||
            (!driver->done && text_equal(current, driver->expected)));
}

static bool counts_two_versions(const Object *subscription) {
    const Value *failure = object_condition(subscription->value, "ResolutionFailed");
    return object_condition_holds(subscription->value, "ResolutionFailed") &&
           text_contains(value_text_at(failure, "message"), TEXT("is not referenced by a subscription"));
}

static Health judge_planned(Arena *arena, const Task *task, const Object *subscription,
                            const Snapshot *snapshot) {
    (void)arena;
    (void)snapshot;
    const Driver *driver = task->context;
    const Value *value = subscription->value;
    bool has_failed = object_condition_holds(value, "ResolutionFailed");
    bool is_asleep = counts_two_versions(subscription) && driver->wakings < MOST_WAKINGS;
    if (has_new_plan(driver, subscription) ||
        (is_asleep && clock_steady() - driver->since > WAKING_INTERVAL)) {
        return (Health){HEALTH_READY};
    }
    if (object_condition_holds(value, "BundleUnpacking") &&
        !object_condition_holds(value, "BundleUnpackFailed")) {
        return (Health){HEALTH_PROGRESSING, TEXT("OLM is unpacking the bundle")};
    }
    if (is_quiet(driver) && (has_failed || object_condition_holds(value, "BundleUnpackFailed"))) {
        return (Health){HEALTH_FAILED, TEXT("OLM cannot plan the upgrade")};
    }
    if (is_quiet(driver) && !driver->expected.length) {
        return (Health){HEALTH_READY};
    }
    return (Health){HEALTH_PROGRESSING, TEXT("OLM has not made an InstallPlan yet")};
}

static Health judge_filled(Arena *arena, const Task *task, const Object *plan, const Snapshot *snapshot) {
    (void)task;
    Health health = health_of(arena, plan, snapshot);
    if (health.state == HEALTH_FAILED) {
        return health;
    }
    return install_plan_versions(arena, plan->value).count
               ? (Health){HEALTH_READY}
               : (Health){HEALTH_PROGRESSING, TEXT("OLM has not filled in its steps yet")};
}

// OLM tries a failed version again, so it is for the diagnosis to say when waiting is pointless.
static Health judge_running(Arena *arena, const Task *task, const Object *csv, const Snapshot *snapshot) {
    (void)task;
    Health health = health_of(arena, csv, snapshot);
    health.state = health.state == HEALTH_FAILED ? HEALTH_PROGRESSING : health.state;
    return health;
}

static Health judge_resource(Arena *arena, const Task *task, const Object *resource,
                             const Snapshot *snapshot) {
    const Driver *driver = task->context;
    Laggards laggards = components_behind(arena, resource->value);
    Texts names = {0};
    for (size_t index = 0; index < laggards.count; index++) {
        VECTOR_PUSH(arena, &names, text_or(laggards.items[index].name, resource->id.name));
    }
    if (names.count) {
        return (Health){HEALTH_PROGRESSING, text_format(arena, "still on the old version: %s",
                                                        text_join(arena, &names, TEXT(", ")).data)};
    }
    Health health = health_of(arena, resource, snapshot);
    if (driver->done && health_is_settled(health) && clock_steady() - driver->since < HANDOVER) {
        return (Health){HEALTH_PROGRESSING, TEXT("the new operator is taking it over")};
    }
    return health;
}

static bool read_planned(const Driver *driver, const Object *plan, Text version, OperatorBundle *bundle,
                         Error *error) {
    OperatorUpgrade *upgrade = driver->upgrade;
    ObjectId id = install_plan_unpacked(upgrade->arena, plan->value, version);
    const Object *unpacked = id.name.length ? operator_live_get(upgrade, id, error) : NULL;
    return (unpacked || !id.name.length) &&
           install_plan_bundle(upgrade->arena, plan->value, version, unpacked ? unpacked->value : NULL,
                               bundle, &upgrade->findings, error);
}

// One InstallPlan serves the whole namespace: it may bring dependencies, and upgrades that nobody asked for.
static bool check_planned(const Driver *driver, const Object *plan, Text version, Text target, Error *error) {
    OperatorUpgrade *upgrade = driver->upgrade;
    OperatorBundle bundle;
    Objects versions;
    if (!read_planned(driver, plan, version, &bundle, error) ||
        !operator_live_versions(upgrade, &versions, error)) {
        return error_wrap(error, "%.*s cannot be checked", TEXT_ARG(version));
    }
    const Object *replaced = text_equal(version, target) ? upgrade->installed : NULL;
    Text package = bundle.csv ? operator_package(upgrade->arena, bundle.csv->value) : TEXT("");
    for (size_t index = 0; !replaced && index < versions.count; index++) {
        const Object *other = versions.items[index];
        if (text_equal(operator_package(upgrade->arena, other->value), package)) {
            replaced = other;
        }
    }
    if (replaced && replaced != upgrade->installed && !text_equal(replaced->id.name, version)) {
        Finding *finding =
            findings_add_about(&upgrade->findings, RULE, SEVERITY_ERROR, replaced, NULL,
                               "would be upgraded too, to %.*s, by the same InstallPlan", TEXT_ARG(version));
        finding_set_fix(finding, "to upgrade both, add --allow %s:%s", RULE,
                        object_id_argument(upgrade->arena, replaced->id).data);
    }
    return operator_live_check(upgrade, &bundle, replaced, error);
}

static bool check_plan(const Driver *driver, const Object *plan, Text target) {
    OperatorUpgrade *upgrade = driver->upgrade;
    Texts versions = install_plan_versions(upgrade->arena, plan->value);
    Text expected = text_or(driver->expected, target);
    if (!text_equal(target, expected) || !texts_contain(&versions, target)) {
        Finding *finding = findings_add_about(
            &upgrade->findings, RULE, SEVERITY_ERROR, plan, NULL, "installs %s, and not %.*s",
            text_join(upgrade->arena, &versions, TEXT(", ")).data, TEXT_ARG(expected));
        finding_set_fix(finding,
                        "OLM's catalog is not the one that was checked: run this again once they agree");
        return false;
    }
    for (size_t index = 0; index < versions.count; index++) {
        Error error;
        if (!check_planned(driver, plan, versions.items[index], target, &error)) {
            fail(driver, &error);
            return false;
        }
    }
    return verdict_passes(&upgrade->verdict, &upgrade->findings);
}

static bool approve(Driver *driver, const Object *plan) {
    Arena *arena = driver->upgrade->arena;
    Value *operations = value_new_list(arena);
    json_patch_add(arena, operations, "test", "/metadata/uid", value_at(plan->value, "metadata.uid"));
    json_patch_add(arena, operations, "test", "/spec/clusterServiceVersionNames",
                   value_copy(arena, value_at(plan->value, "spec.clusterServiceVersionNames")));
    json_patch_add(arena, operations, "add", "/spec/approved", value_new_boolean(arena, true));
    return patch(driver, plan->id, API_JSON_PATCH, operations);
}

static bool wake(Driver *driver) {
    Arena *arena = driver->upgrade->arena;
    Value *body = value_new_map(arena);
    value_set_text(arena, value_ensure_map(arena, body, "metadata.annotations"), ANNOTATION_WOKEN,
                   text_format(arena, "%zu.%zu", driver->done, driver->wakings++));
    return patch(driver, driver->upgrade->id, API_MERGE_PATCH, body);
}

// Until the new version runs and the old one is gone.
static bool await_handover(Driver *driver, Text old_name, Text new_name) {
    OperatorUpgrade *upgrade = driver->upgrade;
    Text namespace = upgrade->id.namespace;
    const Object *csv =
        await_one(driver, OLM_ID("ClusterServiceVersion", namespace, new_name), judge_running);
    if (!csv) {
        return false;
    }
    upgrade->installed = csv;
    Error gone;
    Object *old = old_name.length ? (Object *)operator_live_get(
                                        upgrade, OLM_ID("ClusterServiceVersion", namespace, old_name), &gone)
                                  : NULL;
    return !old || await(driver, STEP_GONE, &(Objects){&old, 1, 1}, NULL);
}

static bool finish_step_under_way(Driver *driver) {
    const Object *csv = driver->upgrade->installed;
    return !driver->upgrade->is_under_way ||
           (await_handover(driver, value_text_at(csv->value, "spec.replaces"), csv->id.name) &&
            (!operator_upgrade_writes(driver->upgrade) || wake(driver)));
}

static bool install(Driver *driver, const Object *subscription) {
    OperatorUpgrade *upgrade = driver->upgrade;
    Text target = value_text_at(subscription->value, "status.currentCSV");
    const Object *plan = await_one(driver, subscription_plan(subscription), judge_filled);
    if (!plan || !check_plan(driver, plan, target) || !approve(driver, plan)) {
        return false;
    }
    driver->has_approved = true;
    say(driver, text_format(upgrade->arena, "approved %s for %.*s",
                            object_id_describe(upgrade->arena, plan->id).data, TEXT_ARG(target)));
    if (!await_one(driver, plan->id, NULL) || !await_handover(driver, upgrade->installed->id.name, target)) {
        return false;
    }
    driver->stale_plan = plan->id.name;
    driver->done++;
    driver->wakings = 0;
    return wake(driver);
}

static bool follow_route(Driver *driver) {
    OperatorUpgrade *upgrade = driver->upgrade;
    const Route *route = &upgrade->route;
    while (!route->start || driver->done < route->hops.count) {
        driver->expected = route->start ? route->hops.items[driver->done].entry->bundle->name : TEXT("");
        const Object *subscription = await_one(driver, upgrade->id, judge_planned);
        if (!subscription) {
            return false;
        }
        bool has_plan = has_new_plan(driver, subscription);
        if (!has_plan && !route->start && !counts_two_versions(subscription) && is_quiet(driver)) {
            return true;
        }
        if (has_plan ? !install(driver, subscription) : !wake(driver)) {
            return false;
        }
    }
    return true;
}

static bool list_resources(const Driver *driver, Objects *resources) {
    OperatorUpgrade *upgrade = driver->upgrade;
    Reader *reader = operator_live_reader(upgrade);
    ObjectIds scopes = operator_managed_scopes(upgrade->arena, upgrade->installed->value, upgrade->discovery);
    for (size_t index = 0; index < scopes.count; index++) {
        reader_list(reader, scopes.items[index], TEXT(""), TEXT(""));
    }
    Error error;
    if (!reader_finish(reader, &error)) {
        fail(driver, &error);
        return false;
    }
    for (size_t index = 0; index < scopes.count; index++) {
        if (reader_refusal(reader, scopes.items[index]).status) {
            findings_add(&upgrade->findings, "component-behind", SEVERITY_NOTE,
                         "%.*s resources cannot be read, and are not followed",
                         TEXT_ARG(scopes.items[index].kind));
        }
    }
    *resources = snapshot_all(upgrade->arena, reader_snapshot(reader));
    return true;
}

// What was unwell before is not the upgrade's doing, and is not waited for.
static bool follow_resources(Driver *driver, const Objects *before) {
    OperatorUpgrade *upgrade = driver->upgrade;
    Arena *arena = upgrade->arena;
    Table unwell = {.arena = arena};
    for (size_t index = 0; index < before->count; index++) {
        const Object *resource = before->items[index];
        if (!health_is_settled(health_of(arena, resource, NULL)) &&
            !components_behind(arena, resource->value).count) {
            object_table_put(&unwell, resource->id, &unwell);
            findings_add_about(&upgrade->findings, "not-ready", SEVERITY_WARNING, resource, NULL,
                               "was not ready before the upgrade, and is not waited for");
        }
    }
    Objects all;
    Objects awaited = {0};
    if (!list_resources(driver, &all)) {
        return false;
    }
    for (size_t index = 0; index < all.count; index++) {
        if (!object_table_get(&unwell, all.items[index]->id) &&
            value_member_count(value_at(all.items[index]->value, "status"))) {
            VECTOR_PUSH(arena, &awaited, all.items[index]);
        }
    }
    return !awaited.count || await(driver, STEP_WAIT, &awaited, judge_resource);
}

static Value *text_or_null(Arena *arena, Text text) {
    return text.length ? value_new_string(arena, text) : value_new_null(arena);
}

static Text own_approval(const OperatorUpgrade *upgrade) {
    const Value *subscription = upgrade->subscription->value;
    return text_or(object_annotation(subscription, ANNOTATION_APPROVAL),
                   text_or(value_text_at(subscription, "spec.installPlanApproval"), TEXT("Automatic")));
}

static bool subscribe(const Driver *driver, Text channel, ObjectId source, Text approval, Text held) {
    Arena *arena = driver->upgrade->arena;
    Value *body = value_new_map(arena);
    Value *spec = value_ensure_map(arena, body, "spec");
    value_set(arena, spec, "channel", text_or_null(arena, channel));
    value_set_text(arena, spec, "source", source.name);
    value_set_text(arena, spec, "sourceNamespace", source.namespace);
    value_set(arena, spec, "installPlanApproval", text_or_null(arena, approval));
    value_set(arena, value_ensure_map(arena, body, "metadata.annotations"), ANNOTATION_APPROVAL,
              text_or_null(arena, held));
    value_set(arena, value_at(body, "metadata.annotations"), ANNOTATION_WOKEN, value_new_null(arena));
    return patch(driver, driver->upgrade->id, API_MERGE_PATCH, body);
}

static bool moves_subscription(const OperatorUpgrade *upgrade) {
    return !text_equal(upgrade->channel, value_text_at(upgrade->subscription->value, "spec.channel")) ||
           !object_id_equal(upgrade->source, subscription_catalog(upgrade->subscription));
}

bool operator_upgrade_writes(const OperatorUpgrade *upgrade) {
    return !upgrade->route.start || upgrade->route.hops.count || moves_subscription(upgrade) ||
           object_annotation(upgrade->subscription->value, ANNOTATION_APPROVAL).length;
}

// Once something is installed there is no way back, and Automatic would let in what has not been checked.
static void give_up(const Driver *driver) {
    OperatorUpgrade *upgrade = driver->upgrade;
    const Value *before = upgrade->subscription->value;
    if (!operator_upgrade_writes(upgrade)) {
        return;
    }
    upgrade->outcome = TEXT("The Subscription stays on Manual approval until this command succeeds.");
    if (!driver->has_approved && moves_subscription(upgrade) &&
        subscribe(driver, value_text_at(before, "spec.channel"), subscription_catalog(upgrade->subscription),
                  value_text_at(before, "spec.installPlanApproval"),
                  object_annotation(before, ANNOTATION_APPROVAL))) {
        upgrade->outcome = TEXT("Nothing was installed, and the Subscription is as it was.");
    }
}

// With no catalog to go by, a dead end looks the same as the head of the channel.
static bool confirm_standstill(const Driver *driver) {
    OperatorUpgrade *upgrade = driver->upgrade;
    if (upgrade->route.start || driver->done || !moves_subscription(upgrade)) {
        return true;
    }
    Finding *finding = findings_add_about(
        &upgrade->findings, RULE, SEVERITY_ERROR, upgrade->subscription, NULL,
        "got no InstallPlan: nothing in channel %.*s replaces %.*s, or a dependency is missing",
        TEXT_ARG(upgrade->channel), TEXT_ARG(upgrade->installed->id.name));
    finding_set_fix(finding,
                    "give a copy of the catalog with --catalog to see which;\n"
                    "if it is the channel's head already, add --allow %s",
                    RULE);
    return verdict_passes(&upgrade->verdict, &upgrade->findings);
}

bool operator_upgrade_run(OperatorUpgrade *upgrade) {
    Driver driver = {upgrade};
    Objects resources;
    bool is_pending = object_condition_holds(upgrade->subscription->value, "InstallPlanPending");
    driver.stale_plan =
        is_pending && !moves_subscription(upgrade) ? TEXT("") : subscription_plan(upgrade->subscription).name;
    bool writes = operator_upgrade_writes(upgrade);
    upgrade->outcome = TEXT("Nothing was changed.");
    if (!list_resources(&driver, &resources) ||
        (writes &&
         !subscribe(&driver, upgrade->channel, upgrade->source, TEXT("Manual"), own_approval(upgrade)))) {
        return false;
    }
    if (!finish_step_under_way(&driver) || !follow_route(&driver) || !confirm_standstill(&driver)) {
        give_up(&driver);
        return false;
    }
    bool succeeded =
        (!writes || subscribe(&driver, upgrade->channel, upgrade->source, own_approval(upgrade), TEXT(""))) &&
        follow_resources(&driver, &resources);
    upgrade->outcome =
        text_format(upgrade->arena, "%.*s is running%s.", TEXT_ARG(upgrade->installed->id.name),
                    succeeded ? "" : ", but the upgrade is not complete");
    return succeeded;
}
