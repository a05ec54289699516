#include "expect.h"

#include "kube/health.h"

#define APPS(kind) "apiVersion: apps/v1\nkind: " kind "\n"
#define CORE(kind) "apiVersion: v1\nkind: " kind "\n"
#define JOB "apiVersion: batch/v1\nkind: Job\n"
#define WIDGET "apiVersion: example.com/v1\nkind: Widget\n"
#define SEEN "status: {observedGeneration: 2, "

typedef struct Case {
    const char *object; // in its second generation
    const char *health;
} Case;

static void check(Arena *arena, const Case *cases, size_t count, const Snapshot *snapshot) {
    for (size_t index = 0; index < count; index++) {
        Text yaml = text_format(arena, "metadata: {name: one, generation: 2}\n%s", cases[index].object);
        Health health = health_of(arena, object_new(arena, parse_yaml(arena, yaml.data)), snapshot);
        assert_contains(
            text_format(arena, "%s: %.*s", health_state_name(health.state), TEXT_ARG(health.detail)).data,
            cases[index].health);
    }
}

static void a_deployment_is_ready_when_only_new_pods_run(void **state) {
    static const Case cases[] = {
        {APPS("Deployment") SEEN "replicas: 1, updatedReplicas: 1, availableReplicas: 1}", "ready:"},
        {APPS(
             "Deployment") "status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}",
         "progressing: its controller has not seen"},
        {APPS("Deployment") SEEN "replicas: 1, availableReplicas: 1}",
         "progressing: 0 of 1 replicas updated"},
        {APPS("Deployment") SEEN "replicas: 2, updatedReplicas: 1, availableReplicas: 1}",
         "1 of 2 replicas still old"},
        {APPS("Deployment") SEEN "replicas: 1, updatedReplicas: 1}",
         "progressing: 0 of 1 replicas available"},
        {APPS("Deployment") SEEN "conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}",
         "failed:"},
        {APPS("Deployment") "spec: {replicas: 0}\n" SEEN "}", "ready:"},
        {APPS("Deployment") "spec: {paused: true}", "held: paused"},
    };
    check(*state, cases, COUNT_OF(cases), NULL);
}

static void pods_that_are_old_by_design_hold_nothing_up(void **state) {
    static const Case cases[] = {
        {APPS("StatefulSet") SEEN "replicas: 1, readyReplicas: 1}", "progressing: 0 of 1 pods updated"},
        {APPS("StatefulSet") "spec: {updateStrategy: {type: OnDelete}}\n" SEEN "replicas: 1}", "held:"},
        {APPS("StatefulSet") "spec: {updateStrategy: {type: OnDelete}}\n" SEEN "}", "progressing:"},
        {APPS("StatefulSet") "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}\n" SEEN
                             "replicas: 3, updatedReplicas: 1, availableReplicas: 3}",
         "held: 1 of 3"},
        {APPS("DaemonSet") SEEN "desiredNumberScheduled: 0}", "ready:"},
        {APPS("DaemonSet") SEEN "desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}",
         "progressing: 1 of 2 pods available"},
    };
    check(*state, cases, COUNT_OF(cases), NULL);
}

static void jobs_and_pods_end_or_run(void **state) {
    static const Case cases[] = {
        {JOB "status: {conditions: [{type: Complete, status: 'True'}]}", "ready:"},
        {JOB "status: {conditions: [{type: Failed, status: 'True', reason: Limit}]}",
         "failed: Failed is True: Limit"},
        {JOB "status: {failed: 1}", "progressing: 0 of 1 completions"},
        {JOB "spec: {suspend: true}", "held:"},
        {CORE("Pod") "status: {phase: Running}", "progressing: running, but not ready"},
        {CORE("Pod") "status: {phase: Succeeded}", "ready:"},
        {CORE("ConfigMap"), "ready:"},
        {CORE("ConfigMap") "metadata: {deletionTimestamp: '2001-01-01T00:00:00Z'}", "it is being deleted"},
    };
    check(*state, cases, COUNT_OF(cases), NULL);
}

static void a_claim_may_await_its_first_consumer(void **state) {
    static const Case cases[] = {
        {CORE("PersistentVolumeClaim") "spec: {storageClassName: late}", "held:"},
        {CORE("PersistentVolumeClaim") "spec: {storageClassName: other}", "progressing: not bound"},
        {CORE("PersistentVolumeClaim") "spec: {storageClassName: late, volumeName: disk}", "progressing:"},
        {CORE("PersistentVolumeClaim") "status: {phase: Bound}", "ready:"},
        {CORE("PersistentVolumeClaim") "status: {phase: Lost}", "failed:"},
    };
    Snapshot *snapshot = snapshot_new(*state);
    snapshot_put(snapshot,
                 parse_yaml(*state, "{apiVersion: storage.k8s.io/v1, kind: StorageClass,"
                                    " metadata: {name: late}, volumeBindingMode: WaitForFirstConsumer}"));
    check(*state, cases, COUNT_OF(cases), snapshot);
}

static void a_custom_resource_goes_by_its_current_conditions(void **state) {
    static const Case cases[] = {
        {WIDGET, "ready:"},
        {WIDGET SEEN "conditions: [{type: Ready, status: 'True'}]}", "ready:"},
        {WIDGET "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}",
         "progressing:"},
        {WIDGET SEEN "conditions: [{type: Available, status: 'False', message: no quorum}]}",
         "progressing: Available is False: no quorum"},
        {WIDGET SEEN "conditions: [{type: Stalled, status: 'True'}]}", "failed:"},
        {WIDGET SEEN "phase: Provisioning}", "progressing: its phase is Provisioning"},
    };
    check(*state, cases, COUNT_OF(cases), NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_deployment_is_ready_when_only_new_pods_run),
        TEST(pods_that_are_old_by_design_hold_nothing_up),
        TEST(jobs_and_pods_end_or_run),
        TEST(a_claim_may_await_its_first_consumer),
        TEST(a_custom_resource_goes_by_its_current_conditions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
