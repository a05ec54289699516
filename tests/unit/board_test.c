#include "expect.h"
#include "fuzz.h"

#include "explain/board/board.h"
#include "value/yaml.h"

#define EARLIER "2025-03-01T09:00:00Z"
#define BEGAN "2025-03-01T10:00:00Z"
#define NOW "2025-03-01T10:01:00Z"

// A Deployment that refit wrote at `written`, with `ready` of its one replica.
#define WEB(written, ready)                                                                                  \
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, generation: 1,"          \
    " managedFields: [{manager: refit, time: '" written "'}]}, spec: {replicas: 1},"                         \
    " status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: " ready ","        \
    " conditions: [{type: Progressing, status: 'True', lastUpdateTime: '2025-03-01T10:00:20Z'}]}}"

#define RELEASE(name, revision, more)                                                                        \
    "{releaseName: " name ", namespace: shop, source: manifests,"                                            \
    " releaseHistory: [{revision: '2', date: '" BEGAN "', " revision "}], " more "}"

#define HAS_WEB                                                                                              \
    "objects: [{apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web, changed: true}]"
#define MEMBER(name, revision, needs)                                                                        \
    "{releaseName: " name ", namespace: shop, source: manifests, revision: " revision ", needs: [" needs "]}"
#define MEMBERS "objects: [], members: [" MEMBER("app", "2", "") ", " MEMBER("later", "1", "shop/app") "]"

#define SCENE(objects, releases) "{objects: [" objects "], releases: [" releases "]}"
#define APP(object, revision) SCENE(object, RELEASE("app", revision, HAS_WEB))
#define PLATFORM(object, app, head)                                                                          \
    SCENE(object, RELEASE("app", app, HAS_WEB) ", " RELEASE("all", head, MEMBERS))

static const Value *subjects_of(Arena *arena, const Value *scene) {
    Snapshot *snapshot = snapshot_new(arena);
    snapshot->time = time_parse(TEXT(NOW));
    snapshot_mark(snapshot, OBJECT_ID("apps", "Deployment", TEXT(""), TEXT("")), PRESENCE_ABSENT);
    for (size_t index = 0; index < value_length(value_at(scene, "objects")); index++) {
        snapshot_put(snapshot, value_item(value_at(scene, "objects"), index));
    }
    BoardQuery query = {.snapshot = snapshot,
                        .releases = value_at(scene, "releases"),
                        .is_saved = value_true_at(scene, "saved")};
    return board_of(arena, &query).subjects;
}

static void judges_each_subject(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {APP(WEB(BEGAN, "1"), "status: deployed"), "app Finished 1/1"},
        {APP(WEB(BEGAN, "0"), "status: deployed"), "app In progress 0/1"},
        {APP("", "status: deployed"), "app Unhealthy 0/1"},
        {APP("", "status: pending-install"), "app Installing 0/1"},
        // The old version is ready, and the run has not come to it.
        {APP(WEB(EARLIER, "1"), "status: pending-upgrade, alive: true"), "app Upgrading 0/1"},
        {APP(WEB(BEGAN, "1"), "status: pending-upgrade, alive: true"), "app Upgrading 1/1"},
        {APP(WEB(BEGAN, "1"), "status: pending-upgrade, alive: false"), "app Interrupted 1/1"},
        {APP(WEB(EARLIER, "1"), "status: failed"), "app Failed 0/1"},
        {APP(WEB(BEGAN, "1"), "status: uninstalling"), "app Uninstalling 0/1"},
        {APP("", "status: uninstalled"), "app Uninstalled 0/0"},
        {SCENE(WEB(BEGAN, "1"), ""), "other workloads Healthy 1/1"},
        {PLATFORM(WEB(BEGAN, "0"), "status: pending-upgrade", "status: pending-upgrade"),
         "all Upgrading 0/2, app Upgrading 0/1, later Queued 0/0"},
        {PLATFORM(WEB(BEGAN, "0"), "status: failed", "status: failed"),
         "all Failed 0/2, app Failed 0/1, later Not reached 0/0"},
        {PLATFORM(WEB(BEGAN, "1"), "status: deployed", "status: deployed"),
         "all Unknown 1/2, app Finished 1/1, later Unknown 0/0"},
    };
    SCRATCH(arena);
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        const Value *subjects = subjects_of(arena, parse_yaml(arena, cases[index][0]));
        Texts lines = {0};
        for (size_t item = 0; item < value_length(subjects); item++) {
            const Value *subject = subjects->items[item];
            VECTOR_PUSH(arena, &lines,
                        text_format(arena, "%.*s %.*s %d/%d", TEXT_ARG(value_text_at(subject, "name")),
                                    TEXT_ARG(value_text_at(subject, "verdict")),
                                    (int)value_integer_at(subject, "done", -1),
                                    (int)value_integer_at(subject, "total", -1)));
        }
        assert_string_equal(text_join(arena, &lines, TEXT(", ")).data, cases[index][1]);
    }
}

static void times_a_workload_from_its_write_until_it_was_ready(void **state) {
    (void)state;
    SCRATCH(arena);
    const Value *now = subjects_of(arena, parse_yaml(arena, APP(WEB(BEGAN, "1"), "status: deployed")));
    const Value *span = value_item(value_at(value_item(now, 0), "detail.timeline"), 0);
    assert_int_equal(value_integer_at(span, "start", 0), time_parse(TEXT(BEGAN)));
    assert_int_equal(value_integer_at(span, "end", 0), time_parse(TEXT(BEGAN)) + SECONDS(20));
    const Value *untouched =
        subjects_of(arena, parse_yaml(arena, APP(WEB(EARLIER, "1"), "status: deployed")));
    assert_int_equal(value_length(value_at(value_item(untouched, 0), "detail.timeline")), 0);
}

// A bundle comes from someone else.
static void mistyped_scene(Arena *arena, Text input) {
    Values documents = {0};
    Error error;
    if (yaml_parse_file(arena, source_file_new(arena, TEXT("scene"), input), &documents, NULL, &error) &&
        documents.count && value_is(documents.items[0], VALUE_MAP)) {
        fuzz_mistype(arena, &documents);
        value_set(arena, documents.items[0], "saved", value_new_boolean(arena, fuzz_below(2)));
        const Value *subjects = subjects_of(arena, documents.items[0]);
        for (size_t index = 0; index < value_length(subjects); index++) {
            assert_in_range(value_integer_at(subjects->items[index], "done", -1), 0,
                            value_integer_at(subjects->items[index], "total", -1));
        }
    }
}

static void survives_fuzzing(void **state) {
    (void)state;
    static const char *const samples[] = {
        PLATFORM(
            WEB(BEGAN, "0"),
            "status: failed, findings: [{rule: drift, severity: error, message: gone, chain: [{kind: Pod}]}],"
            " hooks: [{kind: Job, name: move, phase: Failed, started_at: '" BEGAN "'}]",
            "status: pending-upgrade, alive: false"),
        SCENE(
            "{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: hub, namespace: shop},"
            " status: {installedCSV: hub.v1, currentCSV: hub.v1, installPlanRef: {name: plan}}},"
            " {apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion,"
            " metadata: {name: hub.v1, namespace: shop, creationTimestamp: '" BEGAN "'},"
            " spec: {replaces: hub.v1, install: {spec: {deployments: [{name: web}]}}}}, " WEB(BEGAN, "0"),
            ""),
    };
    FUZZ(samples, mistyped_scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(judges_each_subject),
        TEST(times_a_workload_from_its_write_until_it_was_ready),
        TEST(survives_fuzzing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
