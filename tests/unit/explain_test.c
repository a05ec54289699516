// States that a cluster passes through too quickly, or after too long, for the end-to-end tests.
#include "expect.h"
#include "explain/explain.h"
#include "fuzz.h"
#include "store/bundle.h"

// clang-format off
#define AT(time) "'2025-03-01T" time "Z'"
#define META(name, rest) "metadata: {namespace: a, name: " name ", " rest "}\n"
#define OWNER(version, kind, name) "ownerReferences: [{apiVersion: " version ", kind: " kind ", name: " name "}]"
#define POD "---\napiVersion: v1\nkind: Pod\n"
#define JOB "---\napiVersion: batch/v1\nkind: Job\n"
#define APPS(kind) "---\napiVersion: apps/v1\nkind: " kind "\n"
#define TEMPLATE(image) "spec: {template: {spec: {containers: [{image: " image "}]}}}\n"
#define READY "conditions: [{type: Ready, status: 'True'}]"

#define RESTARTED(since)                                                                                     \
    POD META("web", "") "status: {" READY ", containerStatuses: [{name: c, ready: true, restartCount: 3, "   \
                        "state: {running: {startedAt: " AT(since) "}}, lastState: {terminated: {exitCode: 1, " \
                        "startedAt: " AT("10:00:00") ", finishedAt: " AT("10:00:30") "}}}]}\n"

#define RUN(name, time, outcome)                                                                             \
    JOB META(name, "creationTimestamp: " AT(time) ", " OWNER("batch/v1", "CronJob", "nightly"))              \
        "status: {conditions: [{type: " outcome ", status: 'True'}]}\n"

static const char restarted_just_now[] = RESTARTED("10:59:50");
static const char restarted_long_ago[] = RESTARTED("10:50:00");

#define NIGHTLY "apiVersion: batch/v1\nkind: CronJob\n" META("nightly", "")
static const char failed_then_succeeded[] = NIGHTLY RUN("one", "08:00:00", "Failed") RUN("two", "09:00:00", "Complete");
static const char succeeded_then_failed[] = NIGHTLY RUN("one", "08:00:00", "Complete") RUN("two", "09:00:00", "Failed");

// The template has been corrected, and the controller has not made the new set yet.
static const char being_corrected[] =
    APPS("Deployment") META("web", "") TEMPLATE("good")
    APPS("ReplicaSet") META("web-1", OWNER("apps/v1", "Deployment", "web")) TEMPLATE("Bad")
    POD META("web-1-a", OWNER("apps/v1", "ReplicaSet", "web-1"))
    "status: {containerStatuses: [{name: c, state: {waiting: {reason: InvalidImageName}}}]}\n";

static const char evicted_and_replaced[] =
    APPS("ReplicaSet") META("web", "") "status: {replicas: 1, availableReplicas: 1}\n"
    POD META("old", OWNER("apps/v1", "ReplicaSet", "web")) "status: {phase: Failed, reason: Evicted}\n"
    POD META("new", OWNER("apps/v1", "ReplicaSet", "web")) "status: {phase: Running, " READY "}\n";

// Before Kubernetes 1.32 only an event has the reason.
static const char backing_off[] =
    POD META("web", "") "status: {containerStatuses: [{name: c, image: x, state: {waiting: {reason: "
    "ImagePullBackOff, message: 'Back-off pulling image \"x\"'}}}]}\n"
    "---\napiVersion: v1\nkind: Event\n" META("e", "") "involvedObject: {kind: Pod, name: web}\n"
    "reason: Failed\nmessage: 'Failed to pull image \"x\": manifest unknown'\n";

static const char owner_ahead_of_its_workload[] =
    "apiVersion: example.com/v1\nkind: Hub\n" META("hub", "") "spec: {version: 2.4.0}\nstatus: {phase: Running}\n"
    APPS("Deployment") META("search", OWNER("example.com/v1", "Hub", "hub")) TEMPLATE("'search:2.3.2'")
    "status: {updatedReplicas: 1, availableReplicas: 1}\n";

static const char owning_each_other[] =
    "apiVersion: example.com/v1\nkind: Hub\n" META("one", OWNER("example.com/v1", "Hub", "two")) "status: {phase: Failed}\n"
    "---\napiVersion: example.com/v1\nkind: Hub\n" META("two", OWNER("example.com/v1", "Hub", "one")) "status: {phase: Failed}\n";

static const char state_alone[] = "apiVersion: example.com/v1\nkind: Hub\n" META("hub", "") "status: {state: Error}\n";
// clang-format on

static Snapshot *snapshot_of(Arena *arena, Text dump) {
    Bundle bundle;
    Error error;
    if (!bundle_parse(arena, source_file_new(arena, TEXT("dump"), text_copy(arena, dump)), &bundle, &error)) {
        return NULL;
    }
    bundle.snapshot->time = time_parse(TEXT("2025-03-01T11:00:00Z"));
    return bundle.snapshot;
}

static Text rules_of(Arena *arena, const char *dump, Question question) {
    const Snapshot *snapshot = snapshot_of(arena, text_of(dump));
    assert_non_null(snapshot);
    Causes causes = explain(arena, snapshot, NULL, &question).causes;
    Texts rules = {0};
    for (size_t index = 0; index < causes.count; index++) {
        VECTOR_PUSH(arena, &rules, text_of(causes.items[index]->finding->rule));
    }
    return text_join(arena, &rules, TEXT(" "));
}

static Text survey(Arena *arena, const char *dump) {
    return rules_of(arena, dump, (Question){.survey = true});
}

static void a_container_has_recovered_once_it_outlives_its_last_run(void **state) {
    assert_text(survey(*state, restarted_just_now), "container-crash");
    assert_text(survey(*state, restarted_long_ago), "");
}

static void problems_that_have_passed_are_not_reported(void **state) {
    assert_text(survey(*state, failed_then_succeeded), "");
    assert_text(survey(*state, succeeded_then_failed), "job-failed");
    assert_text(survey(*state, evicted_and_replaced), "");
}

static void a_rollout_is_not_blamed_for_the_pods_that_it_replaces(void **state) {
    ObjectId web = OBJECT_ID("apps", "Deployment", TEXT("a"), TEXT("web"));
    assert_text(rules_of(*state, being_corrected, (Question){&web, 1, .during_rollout = true}), "not-ready");
}

static void an_event_gives_the_reason_that_an_older_kubelet_forgets(void **state) {
    Causes causes =
        explain(*state, snapshot_of(*state, text_of(backing_off)), NULL, &(Question){.survey = true}).causes;
    assert_int_equal(causes.count, 1);
    assert_int_equal(causes.items[0]->outlook, OUTLOOK_FINAL);
}

static void follows_what_a_custom_resource_owns(void **state) {
    assert_text(survey(*state, owner_ahead_of_its_workload), "component-behind");
    assert_text(survey(*state, owning_each_other), "not-ready");
    assert_text(survey(*state, state_alone), "not-ready");
}

static void check_dump(Arena *arena, Text input) {
    const Snapshot *snapshot = snapshot_of(arena, input);
    Causes causes =
        snapshot ? explain(arena, snapshot, NULL, &(Question){.survey = true}).causes : (Causes){0};
    for (size_t index = 0; index < causes.count; index++) {
        assert_true(causes.items[index]->finding->chain.count &&
                    causes.items[index]->finding->message.length);
    }
}

static void survives_any_dump(void **state) {
    (void)state;
    const char *const samples[] = {restarted_just_now,   succeeded_then_failed, being_corrected,
                                   evicted_and_replaced, backing_off,           owner_ahead_of_its_workload,
                                   owning_each_other};
    FUZZ(samples, check_dump);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_container_has_recovered_once_it_outlives_its_last_run),
        TEST(problems_that_have_passed_are_not_reported),
        TEST(a_rollout_is_not_blamed_for_the_pods_that_it_replaces),
        TEST(an_event_gives_the_reason_that_an_older_kubelet_forgets),
        TEST(follows_what_a_custom_resource_owns),
        TEST(survives_any_dump),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
